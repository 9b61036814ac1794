"""A schedule as a conversation is told of it."""

from datetime import datetime

from wakeful.conversations.rosters import Roster, roster_of
from wakeful.markup import as_text
from wakeful.wakeups.explain import costs
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import description_of, standing_warnings
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.options import options_in_words
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.queries import is_polled
from wakeful.words import counted, listed, wall_in_words

TIMES_SHOWN = 3
TEXT_LISTED = 200
IN_DESCRIPTION = (
    *("until", "max_runs", "quiet_hours", "until_done", "back_to_back"),
    *("on_event", "match", "after", "after_result"),
)


def confirmation(done: str, answer: Confirmation, now: datetime) -> str:
    schedule = answer.wakeup
    roster = roster_of(schedule.conversation_id, schedule.mentions)
    answering = [
        participant.name for participant in policy_of(schedule).responders(schedule, roster)
    ]
    lines = [
        *(f"Changed {change}" for change in changes_in_words(answer.changed or {}, schedule)),
        *_lines(schedule, now),
        *([f"Answered by {listed(answering)}"] if answering else []),
        costs.estimate(schedule, costs.likely_cost(schedule)),
        *(f"Note: {warning}" for warning in answer.warnings(is_polled(now))),
    ]
    return f"{done} `{schedule.id}`: {as_text(schedule.text)}\n" + "".join(
        f"\n- {line}" for line in lines
    )


def entry(schedule: Wakeup, roster: Roster, now: datetime) -> str:
    text = " ".join(schedule.text.split())
    lines = [*_lines(schedule, now), *standing_warnings(schedule, roster)]
    cut = "…" if text[TEXT_LISTED:] else ""
    return f"- `{schedule.id}`: {as_text(text[:TEXT_LISTED])}{cut}" + "".join(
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
    told = ("silent", "history_limit", "model", *IN_DESCRIPTION)
    return settings + [
        f"{label}: {words}" for label, words in options_in_words(schedule, told).items()
    ]
