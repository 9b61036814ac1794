"""Guards, the pure functions that may stop a due time, and the daily spending that they check."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from django.conf import settings

from wakeful.conversations.rosters import Participant, Roster
from wakeful.timing import find_zone
from wakeful.timing.zones import instant_of
from wakeful.wakeups.due_times import ON_TIME_SECONDS, Account, DueTime
from wakeful.wakeups.models import Cause, Hold, Overlap, QuietMode, Spending, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.words import counted, dollars, duration_in_words

LOOK_AT_LAST_RUN = timedelta(minutes=1)
"""When to recheck a hold for the last run. It is a fallback: a loop's run lifts it as it ends."""


@dataclass(frozen=True)
class Only:
    """Post the message, but wake only these responders."""

    responders: list[Participant]


@dataclass(frozen=True)
class Wait:
    """Hold the due time until `until`, or until the hold is lifted."""

    hold: Hold
    until: datetime | None = None


@dataclass(frozen=True)
class Skip:
    reason: str
    is_by_its_check: bool = False
    all_is_well: bool = False
    """True if the wake-up's check found nothing to look into."""


@dataclass(frozen=True)
class Miss:
    """Record this due time, and the overdue ones before it, as missed."""

    reason: str


@dataclass(frozen=True)
class Fail:
    """Something is broken. Pass over this time, and count a failure."""

    reason: str


@dataclass(frozen=True)
class End:
    """Cancel the wake-up, since someone that it depends on has left."""

    who: str


Stop = Wait | Skip | Miss | Fail | End
Verdict = Only | Stop | None
"""What a guard says about a due time. None lets it through."""


def members_are_present(due: DueTime) -> Verdict:
    """End a wake-up whose member has left. This catches a create that raced with the leaving."""
    members = due.roster.by_id
    for member in policy_of(due.wakeup).depends_on(due.wakeup):
        if member and member not in members and not due.context.is_a_forecast:
            return End("a former member")
    return None


def not_paused(due: DueTime) -> Verdict:
    """Hold a due time during a general pause. `decide` has already skipped the repeats in it."""
    standing = [each for each in due.pauses if each.lasts_beyond(due.now)]
    if not standing:
        return None
    # A repeat that was due before the pause is still missed if it is past its catch-up window.
    is_from_before = due.cause == Cause.RULE and due.is_a_repeat and not due.was_asked_for
    is_restored = any(each.snapshot_at for each in standing)
    miss = is_from_before and not is_restored and within_catch_up(due)
    return miss or Wait(Hold.GENERAL_PAUSE, standing[0].until)


def autonomy_is_on(due: DueTime) -> Verdict:
    """Wake only the agents that have autonomy, and hold the due time if none has.

    A timer is exempt, as a person's message, unless an event fires it: no person chose that time.
    """
    is_exempt = not policy_of(due.wakeup).needs_autonomy and due.cause != Cause.EVENT
    if is_exempt or due.context.is_a_forecast:
        return None
    awake = [participant for participant in due.responders if participant.autonomy]
    if len(awake) == len(due.responders):
        return None
    return Only(awake) if awake else Wait(Hold.AUTONOMY)


def not_on_a_holiday(due: DueTime) -> Verdict:
    wakeup = due.wakeup
    if not wakeup.holidays or due.was_asked_for or due.cause == Cause.NAG or not due.is_a_repeat:
        return None
    at = due.due_at if due.cause == Cause.RULE else due.due_at + wakeup.offset
    holiday = wakeup.shape.holiday_at(at, wakeup.zone)
    if not holiday:
        return None
    return Skip(f"It fell on {holiday}, a public holiday in {wakeup.holidays}.")


def within_catch_up(due: DueTime) -> Verdict:
    """Miss a due time that is later than its catch-up window allows.

    Time spent waiting for a hold, a gate, a retry or a general pause is not lateness.
    """
    wakeup = due.wakeup
    waits = [due.due_at, wakeup.excused_until, wakeup.gate_until, wakeup.retry_at]
    waits += [
        each.until
        for each in due.pauses
        if each.snapshot_at or not due.is_a_repeat or due.was_asked_for
    ]
    lateness = (due.now - max(filter(None, waits))).total_seconds()
    if due.cause not in (Cause.RULE, Cause.EVENT) or lateness <= ON_TIME_SECONDS:
        return None
    # No later time makes up for an event or for a loop's turn, so by default they are never missed.
    is_timed = due.cause == Cause.RULE and not wakeup.paces_itself
    policy = policy_of(wakeup)
    window = (
        policy.catch_up_seconds(wakeup, due.roster, due.due_at)
        if is_timed
        else wakeup.catch_up_seconds
    )
    if window is None or lateness <= window:
        return None
    late = duration_in_words((due.now - due.due_at).total_seconds())
    allowed = duration_in_words(window)
    return Miss(f"It would have been {late} late, but its catch-up window is {allowed}.")


def outside_quiet_hours(due: DueTime) -> Verdict:
    """Skip or hold a due time in quiet hours, unless someone chose that time with a verb."""
    wakeup = due.wakeup
    if not wakeup.quiet_hours or due.was_asked_for:
        return None
    quiet, zone = wakeup.shape.quiet, wakeup.rule.zone
    is_late = (due.now - due.due_at).total_seconds() > ON_TIME_SECONDS
    was_quiet = quiet and quiet.end_of(due.due_at, zone)
    end = quiet and quiet.end_of(due.now, zone) if is_late or was_quiet else None
    if wakeup.quiet_mode == QuietMode.SKIP and due.is_a_repeat and due.cause != Cause.NAG:
        return Skip(f"It fell in its quiet hours, {quiet}.") if end or was_quiet else None
    return Wait(Hold.QUIET_HOURS, end + wakeup.offset) if end else None


def repeats_collapse(due: DueTime) -> Verdict:
    """Skip a repeat for an agent that has a run waiting for a person, or for an outage to end."""
    if not (due.context.stranded and due.is_a_repeat) or due.was_asked_for or due.heard:
        return None
    others = [a for a in due.responders if (due.wakeup.id, a.id) not in due.context.stranded]
    if len(others) == len(due.responders):
        return None
    if others:
        return Only(others)
    if any(each.is_down for each in due.responders):
        return Skip("Its agent was down, and its last run was waiting.")
    return Skip("Its last run was waiting for an answer.")


def agents_keep_up(due: DueTime) -> Verdict:
    """Apply `overlap`: `skip` drops repeats until the last run ends; `allow` queues up to a cap."""
    wakeup = due.wakeup
    if wakeup.id not in due.context.unanswered:
        return None
    if wakeup.paces_itself and due.cause == Cause.RULE:
        return Wait(Hold.LAST_RUN, due.now + LOOK_AT_LAST_RUN)
    # An agent that is down must not keep the wake-up's other agents from their runs.
    at_work = [
        id
        for id in due.context.unanswered[wakeup.id]
        if (wakeup.id, id) not in due.context.stranded
    ]
    may_skip = wakeup.overlap == Overlap.SKIP and due.is_a_repeat and not due.was_asked_for
    # No later time makes up for an event, so beside a rule `overlap` applies to the rule alone.
    if may_skip and (wakeup.has_no_times if due.heard else at_work):
        return Skip("Its last run had not ended.")
    most = settings.WAKEFUL_MAX_QUEUED_RUNS
    is_full = due.context.queued.get(wakeup.id, 0) >= most
    if is_full and due.heard:  # Hold rather than skip, since the event won't come again.
        return Wait(Hold.LAST_RUN, due.now + LOOK_AT_LAST_RUN)
    if is_full and (due.cause != Cause.RULE or wakeup.recurring):
        return Skip(f"It had {counted(most, 'run')} queued already, the most allowed.")
    return None


def within_budgets(due: DueTime) -> Verdict:
    wakeup, spent, now = due.wakeup, due.context.spent, due.now
    if not spent or wakeup.notify_only or not due.responders:
        return None

    def has_left(budget: float | None, account: Account) -> bool:
        return not budget or spent.get(account, 0) < budget

    own = wakeup.daily_budget_usd
    if not has_left(own, account_of(wakeup, now)):
        return _over_budget(due, f"Its daily budget of {dollars(own or 0)} was spent.", wakeup.zone)
    participants, user = due.responders, account_of_user(wakeup.conversation_id, now)
    if due.roster.key and not has_left(participants[0].users_budget, user):
        return _over_budget(due, "Its user's daily budget was spent.", agents_zone())
    if solvent := [s for s in participants if has_left(s.budget, account_of_agent(s.id, now))]:
        return Only(solvent)
    return _over_budget(due, "Its agent's daily budget was spent.", agents_zone())


def _over_budget(due: DueTime, reason: str, zone: tzinfo) -> Verdict:
    return Skip(reason) if due.is_a_repeat else Wait(Hold.BUDGET, next_day(due.now, zone))


GUARDS: tuple[Callable[[DueTime], Verdict], ...] = (
    members_are_present,
    not_paused,
    not_on_a_holiday,
    autonomy_is_on,
    within_catch_up,
    outside_quiet_hours,
    repeats_collapse,
    agents_keep_up,
    within_budgets,
)
"""The guards are asked in this order before each posting."""


def account_of(wakeup: Wakeup, now: datetime) -> Account:
    return wakeup.id, now.astimezone(wakeup.zone).date()


def account_of_agent(agent_id: int, now: datetime) -> Account:
    return f"agent_{agent_id}", now.astimezone(agents_zone()).date()


def account_of_user(conversation_id: str, now: datetime) -> Account:
    return conversation_id, now.astimezone(agents_zone()).date()


def agents_zone() -> tzinfo:
    return find_zone(settings.WAKEFUL_TIMEZONE)


def next_day(now: datetime, zone: tzinfo) -> datetime:
    return instant_of(datetime.combine(now.astimezone(zone).date() + timedelta(1), time()), zone)


def spent_by(
    wakeups: Iterable[Wakeup], rosters: Mapping[str, Roster], now: datetime
) -> dict[Account, float]:
    """Load today's spending of the wake-ups, agents and users that have a budget."""
    accounts = {account_of(wakeup, now) for wakeup in wakeups if wakeup.daily_budget_usd}
    for conversation_id, roster in rosters.items():
        for member in roster.by_id.values():
            if member.budget:
                accounts.add(account_of_agent(member.id, now))
            if member.users_budget and roster.key:
                accounts.add(account_of_user(conversation_id, now))
    return spent_on(accounts)


def spent_on(accounts: Collection[Account]) -> dict[Account, float]:
    if not accounts:
        return {}
    subjects, days = map(set, zip(*accounts, strict=True))
    rows = Spending.objects.filter(subject__in=subjects, day__in=days)
    return {(row.subject, row.day): row.usd for row in rows}
