"""The chat commands for schedules, and the text of their replies."""

import re
from datetime import datetime

from django.db.models import Q

from schedules.models import Schedule
from schedules.operations import cancel_all, create_schedule
from wakeful.api.inputs import Values
from wakeful.chat_commands import TOPICS, Typed, command
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.db import clock
from wakeful.errors import Invalid
from wakeful.markup import as_text
from wakeful.wakeups.access import find_among, visible_to
from wakeful.wakeups.explain import report
from wakeful.wakeups.explain.changes import changes_in_words
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import description_of, standing_warnings
from wakeful.wakeups.models import Wakeup, WakeupQuerySet
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.wakeups.options import options_in_words
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.wakeups.queries import is_polled
from wakeful.words import counted, grouped, listed, wall_in_words

TIMES_SHOWN = 3
TEXT_LISTED = 200
IN_DESCRIPTION = (
    *("until", "max_runs", "quiet_hours", "until_done", "back_to_back"),
    *("on_event", "match", "after", "after_result"),
)
"""The options that a schedule's description already shows, so its settings leave them out."""

PAIR = r"""\s+([\w.-]+)=(?:["“]([^"”]*)["”]|'([^']*)'|(\S+))"""
ON_EVENT = re.compile(rf"(?P<name>\S+)(?P<pairs>(?>(?:{PAIR})*))\s+(?P<task>.+)", re.DOTALL)
RESULT = re.compile(
    r"(?:(?:if|when) it (?:has )?|after_result=)?"
    r"(?:(?P<failed>fails|failed)|(?P<any>ends|any)|(?P<succeeded>succeeds|succeeded))"
    r"(?:[,:]\s*|\s+(?=@)|(?<=s)\s+)",
    re.IGNORECASE,
)
"""A task may begin with "failed" or "any", so those count only before a comma or a mention."""

TOPICS["schedule"] = """\
Say when and what, in plain words:

- `!schedule in 20 minutes remind me to stretch`
- `!schedule every weekday at 9, @ops quietly check the backups`
- `!schedule last Friday of every month at 16:00 Berlin time @finance send the invoices`
- `!schedule every 10 minutes check if the build is red; if so, @dev fix it`

`quietly` hides the trigger, and any answer with nothing to report. `with no history` and `with \
only the last 5 messages` limit what a run sees. An edit keeps what it leaves out: try `at 10am`, \
`make this schedule visible` or `restore full history`. It can't turn one-time into recurring, or \
back. Any member may edit or cancel any schedule here."""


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
        report.estimate(schedule, report.likely_cost(schedule)),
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


@command("!schedule REQUEST", topic="schedule")
def schedule(typed: Typed) -> str:
    """Sets a schedule from plain words. In a thread, the schedule posts in that thread."""
    if not typed.rest:
        raise Invalid("Say when and what, as in `!schedule tomorrow at 9 @ops check the logs`.")
    return _create(typed, {"request": typed.rest})


@command("!on EVENT [PATH=VALUE] TASK", topic="schedule")
def on(typed: Typed) -> str:
    """Runs a task each time the event arrives."""
    found = ON_EVENT.fullmatch(typed.rest)
    if not found:
        raise Invalid("Say when and what, as in `!on ci.done result=red @ops look into it`.")
    name, pairs, task = found.group("name", "pairs", "task")
    match = grouped((path, "".join(value)) for path, *value in re.findall(PAIR, pairs))
    return _create(typed, {"on_event": name.strip("`"), "match": match, "request": task})


@command("!after ID [fails|ends] TASK", topic="schedule")
def after(typed: Typed) -> str:
    """Runs a task each time a run of wake-up ID succeeds (the default), fails or ends."""
    words = typed.rest.split(maxsplit=1)
    if len(words) < 2:
        raise Invalid("Say which and what, as in `!after sch_4f2k9q @ops publish it`.")
    said = RESULT.match(words[1])
    result = said and said.lastgroup
    task = words[1][said.end() :] if said else words[1]
    return _create(typed, {"after": words[0].strip("`"), "after_result": result, "request": task})


@command("!edit_schedule ID REQUEST", topic="schedule")
def edit_schedule(typed: Typed) -> str:
    """Changes a schedule's time, task or options."""
    words = typed.rest.split(maxsplit=1)
    if len(words) < 2:
        raise Invalid("Say which and what, as in `!edit_schedule sch_4f2k9q at 10am`.")
    edited = edit(
        typed.caller, find_among(typed.caller, _here(typed), words[0]), {"request": words[1]}
    )
    return confirmation("Changed" if edited.changed else "Unchanged", edited, clock.now())


@command(
    "!list_schedules [all]",
    "list_schedule",
    "inspect_schedules",
    "inspect_schedule",
    topic="schedule",
)
def list_(typed: Typed) -> str:
    """Lists the schedules here. In a thread, add `all` to include other threads."""
    schedules, thread = _here(typed).active().with_names(), typed.message.thread_id
    shown = schedules
    if thread and typed.rest.lower() != "all":
        shown = schedules.filter(Q(thread_id=thread) | Q(thread_id=None) | Q(new_thread=True))
    rosters, now = rosters_for(list(shown)), clock.now()
    lines = [entry(each, rosters[each.conversation_id], now) for each in shown]
    lines = lines or ["Nothing is scheduled here."]
    if others := schedules.count() - len(shown):
        lines.append(f"\nOther threads have {counted(others, 'schedule')}: `!list_schedules all`.")
    return "\n".join(lines)


@command("!cancel_schedule ID|all", topic="schedule")
def cancel(typed: Typed) -> str:
    """Cancels one schedule, or all schedules in this conversation."""
    named = typed.rest.partition(" #")[0].strip()
    if not named:
        raise Invalid("Say which, as in `!cancel_schedule sch_4f2k9q`, or `all`.")
    if named.lower() == "all":
        cancelled = cancel_all(typed.caller, typed.message.conversation)
        which = counted(len(cancelled), "schedule")
    else:
        cancelled = [VERBS["cancel"](typed.caller, find_among(typed.caller, _here(typed), named))]
        which = f"`{cancelled[0].wakeup}`"
    return " ".join([f"Cancelled {which}.", *(note for each in cancelled for note in each.notes)])


def _create(typed: Typed, fields: Values) -> str:
    message = typed.message
    place = {"conversation": message.conversation_id, "thread": message.thread_id}
    created = create_schedule(typed.caller, place | fields, key=message.id)
    return confirmation("Scheduled", created, clock.now())


def _here(typed: Typed) -> WakeupQuerySet[Schedule]:
    return visible_to(typed.caller, Schedule).filter(conversation=typed.message.conversation_id)
