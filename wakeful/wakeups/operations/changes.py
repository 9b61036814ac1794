"""What all operations on a stored wake-up share: locking, committing a step, updating holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from wakeful.accounts.models import Agent, Principal
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.db import clock
from wakeful.errors import NotFound
from wakeful.notifications.outbox import loosen_findings
from wakeful.wakeups import transitions
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain.warnings import standing_warnings
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Change, Changed, Status, Wakeup
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.wakeups.transitions import Step

AT_ONCE = 500


@dataclass(frozen=True)
class Confirmation:
    """The result of an operation on one wake-up."""

    wakeup: Wakeup
    notes: Sequence[str] = ()
    """Warnings that are given once, in the answer to this operation."""
    changed: Changed | None = None
    is_repeat: bool = False
    roster: Roster | None = None
    """The roster of the wake-up's conversation, if the operation has just read it."""

    def warnings(self, cluster_is_alive: bool = True) -> list[str]:
        """Return the wake-up's standing warnings, followed by this operation's notes."""
        roster = roster_of(self.wakeup.conversation_id, self.wakeup.mentions)
        standing = standing_warnings(self.wakeup, roster, cluster_is_alive)
        return list(dict.fromkeys([*standing, *self.notes]))


def lock(caller: Caller, wakeup: Wakeup) -> Wakeup:
    """Lock the wake-up's conversation, its agent and its row, and return a fresh copy of it."""
    Conversation.objects.filter(pk=wakeup.conversation_id).lock_all()
    if wakeup.agent_id:
        list(Principal.objects.select_for_update(no_key=True).filter(pk=wakeup.agent_id))
    # Load the conversation now, since it may be erased before the response is built.
    visible = visible_to(caller, Wakeup).select_related("conversation")
    if current := visible.locked().filter(pk=wakeup.pk).first():
        return current
    raise NotFound(f"There is no {wakeup.kind} {wakeup.id}.")


def apply(
    step: Step,
    actor: Principal | None,
    action: str,
    now: datetime,
    note: str = "",
    fields: Changed | None = None,
) -> None:
    """Commit the step, and record who did what in the wake-up's history."""
    wakeup = step.wakeup
    change = Change(
        wakeup=wakeup, actor=actor, action=action, note=note, fields=fields or {}, at=now
    )
    step = with_standing_hold(step, roster_of(wakeup.conversation_id, wakeup.mentions), now)
    commit([step._replace(changes=[*step.changes, change])], now)
    if fields and not fields.keys().isdisjoint({"text", "message", "mentions", "agent", "silent"}):
        loosen_findings(wakeup.id)


def with_standing_hold(step: Step, roster: Roster, now: datetime) -> Step:
    """Add the hold for autonomy if it applies, so that it shows before the wake-up is due."""
    is_pending = step.progress.status == Status.PENDING
    if is_pending and policy_of(step.wakeup).lacks_autonomy(step.wakeup, roster):
        return step.then(transitions.follow_agents, True, now)
    return step


def recheck(locked: Sequence[Wakeup]) -> None:
    """Hold the wake-ups whose agents lack autonomy, and lift the others' agent-related holds."""
    pending, now = [each for each in locked if each.status == Status.PENDING], clock.now()
    rosters, steps = rosters_for(pending), []
    for wakeup in pending:
        is_held = policy_of(wakeup).lacks_autonomy(wakeup, rosters[wakeup.conversation_id])
        steps.append(transitions.follow_agents(wakeup, is_held, now))
    commit(steps, now)


def recheck_agent(agent: Agent) -> None:
    """Recheck all of an agent's pending wake-ups, in batches, since it may have a million.

    Those without a hold are locked too, because a poller may be adding one concurrently.
    """
    its_own = Q(agent=agent) | Q(agent=None, conversation__in=agent.conversations.all())
    ids = list(Wakeup.objects.all().filter(its_own).pending().values_list("id", flat=True))
    for start in range(0, len(ids), AT_ONCE):
        with transaction.atomic():
            recheck(list(Wakeup.objects.all().filter(pk__in=ids[start : start + AT_ONCE]).locked()))
