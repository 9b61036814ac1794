"""An event comes, or no more can."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import reduce

from wakeful.events.models import Event
from wakeful.tools.registry import narrowed
from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import Outcome
from wakeful.wakeups.models import (
    ACTIVE,
    Ending,
    Heard,
    Wakeup,
)
from wakeful.wakeups.notices import alert_of_change, ending_notice, remark
from wakeful.wakeups.transitions.step import (
    CANCELLED,
    FIRED,
    PAUSED,
    PENDING,
    Step,
    ended,
    starts_from,
    with_due_at,
)
from wakeful.words import counted

MOST_HEARD = 100
"""Events that wait as firings of their own. Further ones join the last."""
LONGEST_FLURRY = 10
"""In debounces, so that events that never stop still cause a firing."""


@starts_from(*ACTIVE)
def hear(wakeup: Wakeup, event: Event, now: datetime) -> Step:
    """The event is a due time. As with times, those that come while it is held are one firing."""
    at, waiting = now.isoformat(), list(wakeup.heard or ())
    new = Heard(
        event=event.id,
        awaited=wakeup.awaited,
        count=1,
        since=at,
        due_at=at,
        depth=event.depth,
        tools=event.allowed_tools,
        from_outside=event.from_outside,
    )
    if wakeup.status == PAUSED and wakeup.recurring:
        reason = "It came while it was paused."
        skipped = due_times.unfired_events(wakeup, [new], reason, now, Outcome.SKIPPED)
        return Step(wakeup, wakeup.progress, skipped)
    if waiting and _joins_the_last(wakeup, waiting, now):
        last = waiting.pop()
        new = moved_to(as_one([last, new]), max(now, datetime.fromisoformat(last["due_at"])))
    if seconds := wakeup.debounce_seconds:
        quiet = timedelta(seconds=seconds)
        latest = datetime.fromisoformat(new["since"]) + quiet * LONGEST_FLURRY
        new = moved_to(new, max(min(now + quiet, latest), datetime.fromisoformat(new["due_at"])))
    if not wakeup.recurring:  # A flurry doesn't move its deadline.
        deadline = max(wakeup.postponed_to or wakeup.rule_at or now, now)
        new = moved_to(new, min(datetime.fromisoformat(new["due_at"]), deadline))
    return Step(wakeup, with_due_at(wakeup, wakeup.progress._replace(heard=[*waiting, new])))


@starts_from(PENDING)
def stop_listening(wakeup: Wakeup, now: datetime) -> Step:
    """Its end has come. Events that came before that still fire."""
    progress = with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
    news = remark(wakeup, f"has ended, after {counted(wakeup.runs, 'run')}.", now)
    return Step(wakeup, progress, posts=[news] if progress.status == FIRED else [])


@starts_from(*ACTIVE)
def lose_leader(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """The wake-up that it follows will not run again. It ends, unless it has a rule of its own."""
    if wakeup.runs or wakeup.heard or (wakeup.recurring and wakeup.rule_at):
        progress = with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
        if wakeup.recurring and wakeup.rule_at:
            news = [alert_of_change(wakeup, f"will fire only at its own times. {reason}", now)]
        else:  # With an event still to fire, it says so after that.
            news = [] if wakeup.heard else [remark(wakeup, f"is ending. {reason}", now)]
        return Step(wakeup, progress, posts=news)
    step = ended(wakeup, CANCELLED, Ending.ORPHANED, reason, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


def as_one(heard: Sequence[Heard]) -> Heard:
    """The latest, standing for them all."""
    return heard[-1] | {
        "count": sum(each["count"] for each in heard),
        "since": heard[0]["since"],
        "depth": max(each["depth"] for each in heard),
        "tools": reduce(narrowed, (each.get("tools") for each in heard)),
        "from_outside": any(each.get("from_outside") for each in heard),
    }


def moved_to(heard: Heard, at: datetime) -> Heard:
    return heard | {"due_at": at.isoformat()}


def _joins_the_last(wakeup: Wakeup, waiting: list[Heard], now: datetime) -> bool:
    is_held = wakeup.status != PENDING or (wakeup.hold and not wakeup.gate_until)
    is_to_come = datetime.fromisoformat(waiting[-1]["due_at"]) > now
    return bool(is_held or is_to_come or not wakeup.recurring or len(waiting) >= MOST_HEARD)
