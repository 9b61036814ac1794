"""A worker's part in firing: it takes gated wake-ups, and brings back what the gates said."""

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
    """Lease each until its `gate_until`, when the poller takes it back."""
    if limit <= 0 or not Wakeup.objects.filter(gated=True).exists():
        return []
    with transaction.atomic():
        wakeups, taken, steps = queries.claim_gated(limit), [], []
        context = context_of(wakeups, now)
        for wakeup in wakeups:
            seconds = 0
            with suppress(Exception):  # With no lease left, the poller sets it aside at once.
                taken.append(due := due_time_of(wakeup, context, now))
                seconds = sum(gate.seconds for gate in gates_of(due)) + SPARE_SECONDS
            until = now + timedelta(seconds=seconds)
            steps.append(transitions.await_gates(wakeup, until, is_taken=True))
        commit(steps, now)
    return taken


@transaction.atomic
def fire_gated(taken: Wakeup, result: GateResult, now: datetime) -> None:
    fire_locked(leased := list(_still_leased(taken)), now, result)
    verdict = result.verdict
    if leased and taken.silent and isinstance(verdict, Skip) and verdict.is_by_its_check:
        if_possible(lambda: _note_check(taken, verdict.all_is_well, now))
    pollers.notify()


def _note_check(taken: Wakeup, all_is_well: bool, now: datetime) -> None:
    """A check that spares the agent a waking has looked in its place."""
    wakeup = Wakeup.objects.get(pk=taken.pk)
    findings = {} if all_is_well else wakeup.findings or {}
    if all_is_well or not wakeup.streak:
        commit([transitions.note_findings(wakeup, findings, now)], now)
    if all_is_well:
        cleared = replace(about_wakeup(taken, Severity.SUCCESS), finding=(taken.id, None))
        clear_findings([cleared], now)


@transaction.atomic
def hand_back(taken: Wakeup, now: datetime) -> None:
    """End the lease without a result, so that the poller decides on it again."""
    commit(
        [transitions.await_gates(each, now, is_taken=True) for each in _still_leased(taken)], now
    )


def _still_leased(taken: Wakeup) -> WakeupQuerySet[Wakeup]:
    """A verb or an edit ends the lease, and then the gates' result is dropped."""
    return Wakeup.objects.all().filter(pk=taken.pk, gate_until=taken.gate_until).locked()
