"""A due wake-up, with all that is known about it. A few queries serve a whole batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import Roster, Seat, rosters_of
from wakeful.timing import Backlog
from wakeful.wakeups.budgets import Spent, spent_by
from wakeful.wakeups.models import Cause, Overlap, Wakeup


@dataclass(frozen=True, slots=True)
class Surroundings:
    rosters: dict[str, Roster]
    unanswered: set[str]
    """Of the wake-ups' last messages, those whose runs are unfinished."""
    spent: Spent


@dataclass(frozen=True, slots=True)
class Occasion:
    wakeup: Wakeup
    cause: Cause
    backlog: Backlog
    responders: list[Seat]
    around: Surroundings
    now: datetime

    @property
    def roster(self) -> Roster:
        return self.around.rosters[self.wakeup.conversation_id]

    @property
    def due_at(self) -> datetime:
        return self.backlog.latest

    @property
    def is_a_repeat(self) -> bool:
        """Another time will come, so this one can be passed over."""
        return self.cause == Cause.NAG or (self.cause == Cause.RULE and self.wakeup.recurring)


def surroundings_of(wakeups: Sequence[Wakeup], now: datetime) -> Surroundings:
    mentions = (name for wakeup in wakeups for name in wakeup.mentions)
    rosters = rosters_of((wakeup.conversation_id for wakeup in wakeups), mentions)
    unanswered: set[str] = set()
    skipping = (wakeup for wakeup in wakeups if wakeup.overlap == Overlap.SKIP)
    if last := [wakeup.last_message_id for wakeup in skipping if wakeup.last_message_id]:
        runs = Execution.objects.unfinished().filter(message__in=last).order_by()
        unanswered.update(runs.values_list("message", flat=True))
    seats = [seat for roster in rosters.values() for seat in roster.by_id.values()]
    return Surroundings(rosters, unanswered, spent_by(wakeups, seats, now))


def turn_of(wakeup: Wakeup, now: datetime) -> tuple[Cause, datetime]:
    """Which of its due times is next. A nag gives way to the rule's next time."""
    rule_at, extra_at = wakeup.rule_at, wakeup.extra_at
    if wakeup.run_at:
        return Cause.MANUAL, wakeup.run_at
    gives_way = rule_at and wakeup.extra_cause == Cause.NAG and rule_at <= now
    if extra_at and not gives_way and extra_at <= max(now, rule_at or extra_at):
        return Cause(wakeup.extra_cause), extra_at
    return Cause.RULE, rule_at or wakeup.due_at


def backlog_of(wakeup: Wakeup, cause: Cause, due_at: datetime, now: datetime) -> Backlog:
    if cause != Cause.RULE:
        return Backlog(due_at, 0, wakeup.rule_at)
    backlog = wakeup.rule.backlog(due_at, min(now, wakeup.until or now))
    is_over = backlog.next and wakeup.until and backlog.next > wakeup.until
    return backlog._replace(next=None) if is_over else backlog
