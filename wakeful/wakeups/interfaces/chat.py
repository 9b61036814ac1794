"""The chat commands that work on a wake-up of any kind."""

import re
from dataclasses import replace
from datetime import datetime, time
from functools import partial

from django.db.models import Q

from wakeful import language
from wakeful.api.bodies import read_json
from wakeful.api.inputs import Values
from wakeful.chat_commands import COMMANDS, TOPICS, Typed, command
from wakeful.conversations.models import Message
from wakeful.db import clock
from wakeful.errors import Invalid, NotFound, quote
from wakeful.wakeups.access import find_wakeup, visible_to
from wakeful.wakeups.explain.changes import STAMP_LENGTH, changes_in_words
from wakeful.wakeups.explain.forecast import coming_times
from wakeful.wakeups.explain.warnings import description_of
from wakeful.wakeups.explain.why import why
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.edit import edit
from wakeful.wakeups.operations.emit import emit
from wakeful.wakeups.operations.steer import USUAL_SNOOZE
from wakeful.wakeups.operations.verbs import VERBS
from wakeful.words import in_words, listed

MOST_LISTED = 50

TOPICS["wakeups"] = (
    "ID may be a wake-up's name. An optional ID defaults to the wake-up that last posted here."
)
HELP = {
    "cancel ID": "Cancels a reminder, a timer or a schedule.",
    "pause ID [until Monday]": "Pauses a wake-up until you resume it, or until a time.",
    "resume ID": "Resumes a wake-up. Recurring times during the pause are skipped.",
    "run ID": "Runs a wake-up now, as an extra run.",
    "postpone ID 30m|to 5pm": "Delays a wake-up's next firing.",
    "skip ID": "Skips a wake-up's next firing.",
    "snooze [ID] [30m]": "Repeats a fired wake-up after a delay.",
    "done [ID]": "Stops a wake-up's nagging, or else ends the wake-up.",
    "transfer ID NAME": "Offers a wake-up to another person, or makes it wake another agent.",
}
STAMP = re.compile(rf"`?([0-9a-f]{{{STAMP_LENGTH}}})\b`?", re.IGNORECASE)


def steer(name: str, typed: Typed) -> str:
    id, _, rest = " ".join(typed.rest.split()).partition(" ")
    if name in ("pause", "resume") and id.lower().lstrip("-") in ("all", "everything"):
        return COMMANDS[f"{name}all"].body(replace(typed, rest=rest))
    if name == "snooze" and language.seconds_in(typed.rest):
        id, rest = "", typed.rest
    if not id and name not in ("snooze", "done"):
        raise Invalid(f"Say which, as in `!{name} sch_4f2k9q`.")
    verb, wakeup = VERBS[name], _wakeup_meant(typed, id)
    arguments, notes = _arguments(name, rest, wakeup, typed.caller.asked_at or clock.now())
    done = verb(typed.caller, wakeup, arguments)
    return confirmation(verb.headline(done, f"`{wakeup.id}`"), done, notes)


@command("!edit ID REQUEST", topic="wakeups")
def edit_one(typed: Typed) -> str:
    """Changes a wake-up's time, text or options."""
    words = typed.rest.split(maxsplit=1)
    if len(words) < 2:
        raise Invalid("Say which and what, as in `!edit sch_4f2k9q at 10am`.")
    done = edit(typed.caller, _wakeup_meant(typed, words[0]), {"request": words[1]})
    changes = changes_in_words(done.changed or {}, done.wakeup)
    headline = f"Changed `{done.wakeup}`." if changes else f"`{done.wakeup}` is like that already."
    return confirmation(headline, done, changes)


@command("!timers", topic="wakeups")
def list_all(typed: Typed) -> str:
    """Lists this conversation's active timers, schedules and reminders."""
    here = visible_to(typed.caller, Wakeup).filter(conversation=typed.message.conversation_id)
    lines = [
        f"- `{each}` {quote(each.text, 60)}: {description_of(each)}"
        + ("" if each.status == Status.PENDING else f" ({each.get_status_display().lower()})")
        for each in here.active()[:MOST_LISTED]
    ]
    more = [f"These are the next {MOST_LISTED}."] if len(lines) == MOST_LISTED else []
    return "\n".join([*lines, *more]) or "Nothing is set here."


@command("!why [ID]", topic="wakeups")
def explain(typed: Typed) -> str:
    """Explains why a wake-up did or didn't fire."""
    return str(why(_wakeup_meant(typed, typed.rest), clock.now(), for_a_model=True))


@command("!emit NAME [JSON]", topic="wakeups")
def emit_one(typed: Typed) -> str:
    """Sends an event to this conversation."""
    words = typed.rest.split(maxsplit=1)
    if not words or (words[1:] and re.match(r"[\w.-]+=", words[1])):
        raise Invalid(
            'Give a name, and any data as JSON: `!emit deploy.finished {"result": "ok"}`.'
        )
    data = read_json(words[1].strip("`")) if words[1:] else {}
    here = {"conversation": typed.message.conversation_id, "id": typed.message.id}
    event, _ = emit(typed.caller, here | {"name": words[0].strip("`"), "data": data})
    matched = listed(f"`{id}`" for id in event.matched[:20]) if event.matched else "nothing"
    return f"Sent `{event.name}`. It matched {matched}."


def confirmation(headline: str, done: Confirmation, more: list[str]) -> str:
    times = coming_times(done.wakeup, clock.now(), 1)
    coming = [f"It is next due {in_words(each, done.wakeup.zone)}." for each in times]
    return " ".join(filter(None, [headline, *more, *done.notes, *coming]))


def _wakeup_meant(typed: Typed, id: str) -> Wakeup:
    """Find the wake-up that a command means. By default it is the last to have posted here.

    It must be in this conversation, since every member can read the answer.
    """
    conversation_id = typed.message.conversation_id
    id = id or typed.about or ""
    if not id:
        if typed.about is not None:
            raise Invalid("Say which, by its id.")
        seen = Message.objects.filter(conversation=conversation_id, silent=False)
        thread = typed.message.thread_id
        here = seen.filter(Q(thread=thread) | Q(pk=thread), wakeup_id__isnull=False)
        id = here.order_by("-id").values_list("wakeup_id", flat=True).first() or ""
        if not id:
            raise Invalid("No wake-up has posted here, so give its id.")
    wakeup = find_wakeup(typed.caller, id, conversation_id)
    if wakeup.conversation_id != conversation_id:
        raise NotFound(f"{quote(id)} is not in this conversation.")
    return wakeup


def _arguments(name: str, rest: str, wakeup: Wakeup, now: datetime) -> tuple[Values, list[str]]:
    """Parse the verb's fields from the words, with a note if they may have been misunderstood."""
    if name == "snooze":
        seconds = language.arguments_of(name, rest, now).get("seconds", USUAL_SNOOZE)
        return {"seconds": max(1, seconds - int((clock.now() - now).total_seconds()))}, []
    if name in ("approve", "deny") and (stamp := STAMP.match(rest)):
        return {"seen": stamp[1], "reason": rest[stamp.end() :]}, []
    if name in ("postpone", "transfer"):
        return language.arguments_of(name, rest, now), []
    if name == "pause" and language.mentions_a_time(rest):
        return language.arguments_of(name, rest, now), []
    if name == "pause" and re.match(r"(?i)(until|till?|for) ", rest):
        note = f"No end could be read in {quote(rest)}, so it stays paused until it is resumed."
        return {"reason": rest}, [note]
    if (
        name != "deny"
        and language.mentions_a_time(rest)
        and not (name == "skip" and _is_its_next_day(rest, wakeup))
    ):
        raise Invalid(
            f"`!{name}` acts now, and takes no time or count. `!skip` leaves out the next time, "
            "`!pause ID until Monday` a stretch, and `!edit ID except January 20` a day. Put a "
            "reason in quotes."
        )
    return {"reason": rest} if rest and name != "cancel" else {}, []


def _is_its_next_day(words: str, wakeup: Wakeup) -> bool:
    words = re.sub(r"(?i)^(?:just|only|for) | only$", "", words)
    if re.fullmatch(r"(?i)(the )?(next|this)( one| time| run)?|once", words):
        return True
    try:
        named = language.read_moment(words, wakeup.zone, clock.now(), time(23, 59)).instant
    except Invalid:
        return False
    return named.astimezone(wakeup.zone).date() == wakeup.due_at.astimezone(wakeup.zone).date()


for usage, words in HELP.items():
    verb = usage.split()[0]
    body = partial(steer, verb)
    body.__doc__ = words
    command(f"!{usage}", topic="wakeups")(body)
