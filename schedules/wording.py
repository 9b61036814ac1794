"""A schedule as a conversation is told of it."""

from collections.abc import Sequence
from datetime import datetime

from wakeful.timing.words import counted, duration_in_words, listed, wall_in_words
from wakeful.wakeups import costs
from wakeful.wakeups.confirmations import coming_times, description_of, standing_warnings
from wakeful.wakeups.models import Heartbeat, Wakeup

TIMES_SHOWN = 3
TEXT_LISTED = 200


def confirmation(done: str, schedule: Wakeup, notes: Sequence[str], now: datetime) -> str:
    warnings = [*standing_warnings(schedule, Heartbeat.objects.alive(now).exists()), *notes]
    lines = [
        *_lines(schedule, now),
        costs.estimate(schedule, costs.likely_cost(schedule)),
        *(f"Note: {warning}" for warning in warnings),
    ]
    return f"{done} `{schedule.id}`: {schedule.text}\n" + "".join(f"\n- {line}" for line in lines)


def entry(schedule: Wakeup, now: datetime) -> str:
    text = " ".join(schedule.text.split())
    lines = [*_lines(schedule, now), *standing_warnings(schedule, cluster_is_alive=True)]
    cut = "…" if text[TEXT_LISTED:] else ""
    return f"- `{schedule.id}`: {text[:TEXT_LISTED]}{cut}" + "".join(
        f"\n  - {line}" for line in lines
    )


def _lines(schedule: Wakeup, now: datetime) -> list[str]:
    times = [
        wall_in_words(t.astimezone(schedule.zone)) for t in coming_times(schedule, now, TIMES_SHOWN)
    ]
    coming = [f"Next: {'; '.join(times)}"] if times and schedule.recurring else []
    return [description_of(schedule), *coming, " · ".join(_settings(schedule))]


def _settings(schedule: Wakeup) -> list[str]:
    limit = schedule.history_limit
    history = {None: "full", 0: "none"}.get(limit) or f"last {counted(limit or 0, 'message')}"
    settings = [
        "Silent" if schedule.silent else "Visible",
        f"History: {history}",
        f"Model: {schedule.model or 'default'}",
    ]
    if schedule.new_thread:
        settings.append("A new thread each time")
    if schedule.unless_reply is not None:
        settings.append(f"Unless {listed(schedule.unless_reply or ['a person'], 'or')} replies")
    if schedule.nag_seconds:
        settings.append(f"Nags every {duration_in_words(schedule.nag_seconds)} until done")
    return settings
