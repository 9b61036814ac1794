"""Transitions for events: one arrives, or the wake-up stops waiting for them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import reduce

from wakeful.events.models import Event
from wakeful.tools.registry import narrowed
from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import Outcome
from wakeful.wakeups.models import ACTIVE, Ending, Heard, Wakeup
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
"""The most events that wait as separate firings. Further ones are merged into the last."""
MOST_DEBOUNCES = 10
"""The longest wait, in multiples of the debounce, so that a steady stream of events fires."""


@starts_from(*ACTIVE)
def hear(wakeup: Wakeup, event: Event, now: datetime) -> Step:
    """Add the event as a due time. Events that come during a hold are merged into one firing."""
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
        reason = "The event came while the wake-up was paused."
        skipped = due_times.unfired_events(wakeup, [new], reason, now, Outcome.SKIPPED)
        return Step(wakeup, wakeup.progress, skipped)
    if waiting and _joins_the_last(wakeup, waiting, now):
        last = waiting.pop()
        new = moved_to(as_one([last, new]), max(now, datetime.fromisoformat(last["due_at"])))
    if seconds := wakeup.debounce_seconds:
        quiet = timedelta(seconds=seconds)
        latest = datetime.fromisoformat(new["since"]) + quiet * MOST_DEBOUNCES
        new = moved_to(new, max(min(now + quiet, latest), datetime.fromisoformat(new["due_at"])))
    if not wakeup.recurring:  # Debouncing must not delay an event past the wake-up's deadline.
        deadline = max(wakeup.postponed_to or wakeup.rule_at or now, now)
        new = moved_to(new, min(datetime.fromisoformat(new["due_at"]), deadline))
    return Step(wakeup, with_due_at(wakeup, wakeup.progress._replace(heard=[*waiting, new])))


@starts_from(PENDING)
def stop_listening(wakeup: Wakeup, now: datetime) -> Step:
    """Stop waiting for events, because `until` has passed. Events that came earlier still fire."""
    progress = with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
    news = remark(wakeup, f"has ended, after {counted(wakeup.runs, 'run')}.", now)
    return Step(wakeup, progress, posts=[news] if progress.status == FIRED else [])


@starts_from(*ACTIVE)
def lose_leader(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """End a follower whose leader will not run again, unless it has a rule of its own."""
    if wakeup.runs or wakeup.heard or (wakeup.recurring and wakeup.rule_at):
        progress = with_due_at(wakeup, wakeup.progress._replace(listens_until=None))
        if wakeup.recurring and wakeup.rule_at:
            news = [alert_of_change(wakeup, f"will fire only at its own times. {reason}", now)]
        else:  # If an event is still to fire, the ending is announced after that firing.
            news = [] if wakeup.heard else [remark(wakeup, f"is ending. {reason}", now)]
        return Step(wakeup, progress, posts=news)
    step = ended(wakeup, CANCELLED, Ending.ORPHANED, reason, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


def as_one(heard: Sequence[Heard]) -> Heard:
    """Merge waiting events into one, which keeps the id and the due time of the latest."""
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
