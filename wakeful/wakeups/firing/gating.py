"""A worker's part in firing: leasing gated wake-ups, and firing them with the gates' result."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction

from wakeful.conversations.posting import Severity
from wakeful.db.faults import if_possible
from wakeful.notifications.outbox import clear_findings
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.batch import context_of, fire_locked
from wakeful.wakeups.firing.decide import due_time_of
from wakeful.wakeups.firing.gates import GateResult, gates_of
from wakeful.wakeups.firing.guards import Skip
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Wakeup, WakeupQuerySet
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.signals import pollers

SPARE_SECONDS = 10


def take_gated(limit: int, now: datetime) -> list[DueTime]:
    """Lease gated wake-ups and return their due times. Each lease ends at its `gate_until`."""
    if limit <= 0 or not Wakeup.objects.filter(gated=True).exists():
        return []
    with transaction.atomic():
        wakeups, taken, steps = queries.claim_gated(limit), [], []
        context = context_of(wakeups, now)
        for wakeup in wakeups:
            seconds = 0
            # On an error the lease is zero seconds, so the poller sets the wake-up aside at once.
            with suppress(Exception):
                due = due_time_of(wakeup, context, now)
                taken.append(due)
                seconds = sum(gate.seconds for gate in gates_of(due)) + SPARE_SECONDS
            until = now + timedelta(seconds=seconds)
            steps.append(transitions.await_gates(wakeup, until, is_taken=True))
        commit(steps, now)
    return taken


@transaction.atomic
def fire_gated(taken: Wakeup, result: GateResult, now: datetime) -> None:
    """Fire the wake-up with the gates' result, which is dropped if the lease has ended."""
    leased = list(_still_leased(taken))
    fire_locked(leased, now, result)
    verdict = result.verdict
    if leased and taken.silent and isinstance(verdict, Skip) and verdict.is_by_its_check:
        if_possible(lambda: _note_check(taken, verdict.all_is_well, now))
    pollers.notify()


def _note_check(taken: Wakeup, all_is_well: bool, now: datetime) -> None:
    """Update a silent wake-up's findings from a check that made waking its agent unnecessary."""
    wakeup = Wakeup.objects.get(pk=taken.pk)
    findings = {} if all_is_well else wakeup.findings or {}
    if all_is_well or not wakeup.streak:
        commit([transitions.note_findings(wakeup, findings, now)], now)
    if all_is_well:
        cleared = replace(about_wakeup(taken, Severity.SUCCESS), finding=(taken.id, None))
        clear_findings([cleared], now)


@transaction.atomic
def hand_back(taken: Wakeup, now: datetime) -> None:
    """End the lease without a result, so that the poller decides on the wake-up again."""
    commit(
        [transitions.await_gates(each, now, is_taken=True) for each in _still_leased(taken)], now
    )


def _still_leased(taken: Wakeup) -> WakeupQuerySet[Wakeup]:
    """Lock the wake-up if its lease is unchanged. A verb or an edit ends the lease."""
    return Wakeup.objects.all().filter(pk=taken.pk, gate_until=taken.gate_until).locked()
