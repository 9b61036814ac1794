"""What someone should know about a wake-up: its coming times, and why it might not fire."""

from datetime import datetime, timedelta

from wakeful.accounts.models import Agent
from wakeful.conversations.rosters import Roster
from wakeful.timing import Once
from wakeful.wakeups.guards import AUTONOMY_IS_OFF
from wakeful.wakeups.models import ACTIVE, BrokenRule, Status, Wakeup
from wakeful.wakeups.policy import policy_of

TIMES_SHOWN = 5
NO_CLUSTER = (
    "No cluster is running, so it will not fire until one is. "
    "Start `wakeful serve` or `wakeful worker`."
)


def description_of(wakeup: Wakeup) -> str:
    try:
        return wakeup.rule.describe()
    except BrokenRule as error:
        return str(error)


def coming_times(wakeup: Wakeup, now: datetime) -> list[datetime]:
    """The first may be overdue."""
    if wakeup.status not in ACTIVE:
        return []
    try:
        return [wakeup.due_at, *wakeup.rule.upcoming(max(wakeup.due_at, now), TIMES_SHOWN - 1)]
    except BrokenRule:
        return []


def standing_warnings(wakeup: Wakeup, cluster_is_alive: bool) -> list[str]:
    """What stands in its way at present."""
    if wakeup.status == Status.AWAITING_APPROVAL:
        waits = "It is awaiting approval: it will not fire until a person here approves it."
        return [f"{waits} {wakeup.reason}".strip()]
    if wakeup.status != Status.PENDING:
        return []
    warnings = [] if cluster_is_alive else [NO_CLUSTER]
    if wakeup.hold == AUTONOMY_IS_OFF:
        warnings.append(
            "It is held, and will not fire, while its agent's autonomy is off. An operator can "
            f"run: wakeful agent update {wakeup.agent or 'NAME'} --autonomy"
        )
    if wakeup.failures:
        warnings.append(f"It is overdue and will be tried again. {wakeup.reason}")
    return warnings


def creation_notes(wakeup: Wakeup, roster: Roster) -> list[str]:
    """What looks like a mistake in a wake-up that is about to be stored."""
    notes = wakeup.rule.warnings()
    if twin := _twin_of(wakeup):
        notes.append(f"An identical {wakeup.kind}, {twin}, is already pending. Both will fire.")
    responders = policy_of(wakeup).responders(wakeup, roster)
    if not responders and not wakeup.mentions:
        notes.append("No agent will answer: it mentions none, and the conversation has no lead.")
    idle = Agent.objects.filter(pk__in=[seat.id for seat in responders], runner=Agent.Runner.NONE)
    return notes + [f"{agent} has no runner, so it can't be woken to answer." for agent in idle]


def _twin_of(wakeup: Wakeup) -> Wakeup | None:
    alike = wakeup.conversation.wakeups.filter(
        kind=wakeup.kind,
        status__in=ACTIVE,
        text=wakeup.text,
        agent=wakeup.agent_id,
        thread_id=wakeup.thread_id,
        rule_type=wakeup.rule_type,
    )
    return next((other for other in alike[:100] if _is_same_time(wakeup, other)), None)


def _is_same_time(one: Wakeup, other: Wakeup) -> bool:
    """A request for "in an hour", sent again, gives another instant but the same delay."""
    if one.rule_type != Once.type:
        return (one.rule_spec, one.timezone) == (other.rule_spec, other.timezone)
    apart = (one.due_at - one.created_at) - (other.due_at - other.created_at)
    return one.due_at == other.due_at or apart == timedelta()
