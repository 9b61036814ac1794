"""Commands as people type them in a chat service, and those that only make sense there."""

import re

from wakeful import language
from wakeful.auth.callers import Caller
from wakeful.bridges.base import service_of
from wakeful.bridges.models import Room
from wakeful.chat_commands import Typed, command, is_command
from wakeful.db import clock
from wakeful.errors import Invalid
from wakeful.members.chat import STOP
from wakeful.notifications.channels import remove_channel
from wakeful.notifications.models import Channel
from wakeful.timing import find_zone

SHORT_FORMS = {"!stop": STOP, "!start": "!help", "!list": "!list_schedules"}
BARE_COMMAND = re.compile(r"help|list|why|done|snooze(?: \S+)?", re.IGNORECASE)
COMMAND_WITH_ID = re.compile(r"[a-z_]+ `?(?:sch|tmr|rem)_\w+\b.*", re.IGNORECASE | re.DOTALL)
REMIND = re.compile(r"(?:(?:please|can you|could you),? )*(?:remind|ping|wake) (?:me|us)\b", re.I)
STARTS_WITH_A_TIME = re.compile(
    r"(?:every|each|(?:hour|dai|week|month)ly|weekdays|tomorrow|tonight|next|in|at|on)\b[^?]*\Z",
    re.IGNORECASE,
)


def as_command(text: str) -> str:
    """One that was copied from the bot's help may come as code."""
    found = re.fullmatch(r"`(![^`]+)`", text)
    text = found[1] if found else text
    return SHORT_FORMS.get(text.lower(), text)


def from_plain_words(text: str, caller: Caller, *, has_a_listener: bool, is_a_reply: bool) -> str:
    """In a private chat no command needs its mark. An agent gets all that is not plainly one."""
    if is_command(text) or text.lower() == STOP:
        return text
    if COMMAND_WITH_ID.fullmatch(text) and is_command(f"!{text}"):
        return f"!{text}"
    if not has_a_listener and BARE_COMMAND.fullmatch(word := text.rstrip(".!")):
        return as_command(f"!{word}")
    if is_a_reply:
        return text
    may_be_one = REMIND.match(text) or STARTS_WITH_A_TIME.match(text)
    return (
        f"!schedule {text}" if not has_a_listener or (may_be_one and _reads(text, caller)) else text
    )


def _reads(text: str, caller: Caller) -> bool:
    try:
        return bool(language.read_request(text, find_zone(caller.zone_name), clock.now()))
    except Invalid:
        return False


@command("!notices on|off", topic="you")
def notices(typed: Typed) -> str:
    """In a private chat with the bot, says whether your own notices come there."""
    person, here = typed.caller.principal, typed.message.conversation_id
    service = service_of(here)
    if not (service and Room.objects.filter(pk=here, person=person).exists()):
        raise Invalid("Say that in your private chat with the bot.")
    if (word := typed.rest.lower()) not in ("on", "off"):
        raise Invalid("Say `!notices on` or `!notices off`.")
    channel, _ = Channel.objects.get_or_create(person=person, url=f"{service.channel_scheme}:")
    if word == "off":
        remove_channel(channel)
    return f"Your own notices {'come' if word == 'on' else 'no longer come'} here."
