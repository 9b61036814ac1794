"""Small pure functions that may stop a due wake-up from being posted."""

from collections.abc import Callable
from datetime import tzinfo

from wakeful.conversations.rosters import Seat
from wakeful.timing.words import dollars
from wakeful.wakeups import budgets
from wakeful.wakeups.models import Cause, Overlap, QuietMode
from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.verdicts import End, Hold, Only, Skip, Verdict

Guard = Callable[[Occasion], Verdict]

AUTONOMY_IS_OFF = "their agent's autonomy is disabled"
QUIET_HOURS = "it is their quiet hours"
BUDGET_IS_SPENT = "the daily budget is spent"
ON_TIME_SECONDS = 5
"""So late a firing still counts as on time, and a busy moment drops nothing."""


def author_is_a_member(occasion: Occasion) -> Verdict:
    if occasion.wakeup.author_id not in occasion.roster.by_id:
        return End("The one it speaks for has left the conversation.")
    return None


def autonomy_is_on(occasion: Occasion) -> Verdict:
    if none_has_autonomy(occasion.responders):
        return Hold(AUTONOMY_IS_OFF)
    return Only([seat for seat in occasion.responders if seat.autonomy])


def none_has_autonomy(responders: list[Seat]) -> bool:
    return bool(responders) and not any(seat.autonomy for seat in responders)


def outside_quiet_hours(occasion: Occasion) -> Verdict:
    """What someone asked for by hand is posted whatever the hour."""
    wakeup = occasion.wakeup
    if not wakeup.quiet_hours or occasion.cause not in (Cause.RULE, Cause.NAG):
        return None
    quiet, zone = wakeup.shape.quiet, wakeup.rule.zone
    is_late = (occasion.now - occasion.due_at).total_seconds() > ON_TIME_SECONDS
    was_quiet = quiet and quiet.end_of(occasion.due_at, zone)
    end = quiet and quiet.end_of(occasion.now, zone) if is_late or was_quiet else None
    if wakeup.quiet_mode == QuietMode.SKIP and wakeup.recurring and occasion.cause == Cause.RULE:
        return Skip(f"It fell in its quiet hours, {quiet}.") if end or was_quiet else None
    return Hold(QUIET_HOURS, end) if end else None


def last_run_has_ended(occasion: Occasion) -> Verdict:
    wakeup = occasion.wakeup
    is_busy = wakeup.last_message_id in occasion.around.unanswered
    if is_busy and wakeup.overlap == Overlap.SKIP and occasion.is_a_repeat:
        return Skip("Its last run had not ended.")
    return None


def within_budgets(occasion: Occasion) -> Verdict:
    wakeup, spent, now = occasion.wakeup, occasion.around.spent, occasion.now
    if not spent or wakeup.notify_only or not occasion.responders:
        return None

    def has_left(budget: float | None, account: budgets.Account) -> bool:
        return not budget or spent.get(account, 0) < budget

    if not has_left(own := wakeup.daily_budget_usd, budgets.account_of(wakeup, now)):
        return _rest(occasion, f"Its daily budget of {dollars(own or 0)} was spent.", wakeup.zone)
    seats = occasion.responders
    if solvent := [s for s in seats if has_left(s.budget, budgets.account_of_agent(s.id, now))]:
        return Only(solvent)
    return _rest(occasion, "Its agent's daily budget was spent.", budgets.agents_zone())


def _rest(occasion: Occasion, reason: str, zone: tzinfo) -> Verdict:
    if occasion.is_a_repeat:
        return Skip(reason)
    return Hold(BUDGET_IS_SPENT, budgets.next_day(occasion.now, zone))


SHARED: tuple[Guard, ...] = (outside_quiet_hours, last_run_has_ended, within_budgets)
"""Asked of every kind."""
