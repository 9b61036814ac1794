"""What someone should know about a wake-up: its coming times, and why it might not fire."""

from datetime import datetime, timedelta
from itertools import chain, islice

from wakeful.accounts.models import Agent
from wakeful.conversations.mentions import names_in
from wakeful.conversations.rosters import Roster
from wakeful.timing import Once
from wakeful.timing.words import counted, in_words, listed, wall_in_words
from wakeful.wakeups.costs import budget_notes
from wakeful.wakeups.guards import AUTONOMY_IS_OFF, autonomy_is_on
from wakeful.wakeups.models import ACTIVE, BrokenRule, Status, Wakeup
from wakeful.wakeups.policy import policy_of

TIMES_SHOWN = 5
NO_CLUSTER = (
    "No cluster is running, so it will not fire until one is. "
    "Start `wakeful serve` or `wakeful worker`."
)


def description_of(wakeup: Wakeup) -> str:
    """Its rule in words, with what is cut from it."""
    try:
        parts = [wakeup.rule.describe()]
    except BrokenRule as error:
        return str(error)
    if wakeup.until and wakeup.recurring:
        parts.append(f"until {wall_in_words(wakeup.until.astimezone(wakeup.zone))}")
    if wakeup.max_runs and wakeup.recurring:
        parts.append(counted(wakeup.max_runs, "time"))
    if wakeup.quiet_hours:
        parts.append(f"quiet {wakeup.quiet_hours}")
    return ", ".join(parts)


def coming_times(wakeup: Wakeup, now: datetime, limit: int = TIMES_SHOWN) -> list[datetime]:
    """When it will post, nags aside from the next. The first may be overdue."""
    if wakeup.status not in ACTIVE or wakeup.status == Status.PAUSED:
        return []
    try:
        times = _times_of_its_rule(wakeup, now, limit)
    except BrokenRule:
        return []
    return sorted(filter(None, [*times, wakeup.extra_at]))[:limit]


def standing_warnings(wakeup: Wakeup, cluster_is_alive: bool) -> list[str]:
    """What stands in its way at present."""
    if wakeup.status == Status.AWAITING_APPROVAL:
        waits = "It is awaiting approval: it will not fire until a person here approves it."
        return [f"{waits} {wakeup.reason}".strip()]
    if wakeup.status == Status.PAUSED:
        return [f"It is paused, and will not fire until it is resumed. {wakeup.reason}"]
    if wakeup.status != Status.PENDING:
        return []
    warnings = [] if cluster_is_alive else [NO_CLUSTER]
    if wakeup.hold == AUTONOMY_IS_OFF:
        agent = wakeup.agent or next(iter(wakeup.mentions), "NAME")
        warnings.append(
            "It is held, and will not fire, while its agent's autonomy is off. An operator can "
            f"run: wakeful agent update {agent} --autonomy"
        )
    elif wakeup.hold and wakeup.look_at:
        again = in_words(wakeup.look_at, wakeup.zone)
        warnings.append(f"It is held: wake-ups wait while {wakeup.hold}. The next look is {again}.")
    if wakeup.failures:
        warnings.append(f"It is overdue and will be tried again. {wakeup.reason}")
    if wakeup.streak:
        warnings.append(f"It is failing: the last {counted(wakeup.streak, 'firing')} went wrong.")
    return warnings


def creation_notes(wakeup: Wakeup, roster: Roster) -> list[str]:
    """What looks like a mistake in a wake-up that is about to be stored."""
    notes = [*wakeup.rule.warnings(), *budget_notes(wakeup)]
    if twin := _twin_of(wakeup):
        notes.append(f"An identical {wakeup.kind}, {twin}, is already pending. Both will fire.")
    return notes if wakeup.notify_only else notes + _notes_on_responders(wakeup, roster)


def _notes_on_responders(wakeup: Wakeup, roster: Roster) -> list[str]:
    policy = policy_of(wakeup)
    seats, notes = policy.responders(wakeup, roster), []
    if not seats and not wakeup.mentions:
        notes.append("No agent will answer: it mentions none, and the conversation has no lead.")
    strangers = [f"@{name}" for name in names_in(wakeup.text) if name not in roster]
    if strangers and not wakeup.agent_id:
        notes.append(f"Nobody here is called {listed(strangers[:5], 'or')}, so that is plain text.")
    off = [seat.name for seat in seats if not seat.autonomy]
    if autonomy_is_on in policy.guards and 0 < len(off) < len(seats):
        notes.append(f"Autonomy is off for {listed(off)}, who will be left out until it is on.")
    idle = Agent.objects.filter(pk__in=[seat.id for seat in seats], runner=Agent.Runner.NONE)
    return notes + [f"{agent} has no runner, so it can't be woken to answer." for agent in idle]


def _times_of_its_rule(wakeup: Wakeup, now: datetime, limit: int) -> list[datetime]:
    """All that are overdue will be one."""
    if not (first := wakeup.rule_at):
        return []
    times = wakeup.shape.times(wakeup.rule, first)
    if first <= now:
        head, following = list(islice(times, 1)), wakeup.rule.next_after(now)
        later = wakeup.shape.times(wakeup.rule, following) if following else ()
        times = chain(head, (time for time in later if [time] > head))
    return list(islice(times, min(limit, (wakeup.max_runs or limit + wakeup.runs) - wakeup.runs)))


def _twin_of(wakeup: Wakeup) -> Wakeup | None:
    alike = wakeup.conversation.wakeups.filter(
        kind=wakeup.kind,
        status__in=ACTIVE,
        text=wakeup.text,
        agent=wakeup.agent_id,
        thread_id=wakeup.thread_id,
        rule_type=wakeup.rule_type,
    )
    return next(
        (other for other in alike.exclude(pk=wakeup.pk)[:100] if _is_same_time(wakeup, other)), None
    )


def _is_same_time(one: Wakeup, other: Wakeup) -> bool:
    """A request for "in an hour", sent again, gives another instant but the same delay."""
    if one.rule_type != Once.type:
        return (one.rule_spec, one.timezone) == (other.rule_spec, other.timezone)
    apart = (one.due_at - one.created_at) - (other.due_at - other.created_at)
    return one.due_at == other.due_at or apart == timedelta()
