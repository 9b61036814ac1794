"""`!commands` that a person types in a conversation. Each kind registers its own."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from django.utils import timezone

from wakeful.accounts import audit
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.chat.posting import Post, notice
from wakeful.conversations.models import Message
from wakeful.errors import Refusal
from wakeful.timing import find_zone
from wakeful.words import in_words

COMMAND = re.compile(r"!([a-z_-]{1,40}):?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Typed:
    caller: Caller
    message: Message
    rest: str
    """What follows the command's name."""
    about: str | None = None
    """The wake-up of the message that it replies to. Empty if no default would be safe."""


Body = Callable[[Typed], str]


@dataclass(frozen=True)
class Command:
    usage: str
    topic: str
    body: Body

    @property
    def takes_a_time(self) -> bool:
        return "REQUEST" in self.usage or self.usage.startswith(("!snooze", "!pause"))


COMMANDS: dict[str, Command] = {}
"""By every name, without its dashes and underscores."""

TOPICS: dict[str, str] = {}
"""What `!help TOPIC` says besides listing its commands."""


def command(usage: str, *aliases: str, topic: str) -> Callable[[Body], Body]:
    """Declares one. Its docstring is its help, and what it returns is posted."""

    def declare(body: Body) -> Body:
        declared = Command(usage, topic, body)
        COMMANDS.update({_key(name): declared for name in (usage.split()[0], *aliases)})
        return body

    return declare


def is_command(text: str) -> bool:
    """A near miss counts, so that it gets an answer rather than waking the lead."""
    found = COMMAND.fullmatch(text)
    return bool(found and _closest(found[1]))


def answer(caller: Caller, message: Message, about: str | None = None) -> Post:
    """Runs it. A refusal is an answer too."""
    name, rest = COMMAND.findall(message.text)[0]
    try:
        if _key(name) not in COMMANDS:
            raise Refusal(f"There is no !{name}. Did you mean `{_closest(name)[0].usage}`?")
        with audit.coming_by("chat", lambda: caller.principal.pk):
            text = COMMANDS[_key(name)].body(Typed(caller, message, rest.strip(), about))
        if caller.asked_at and COMMANDS[_key(name)].takes_a_time:
            sent = in_words(caller.asked_at, find_zone(caller.zone_name))
            text += f"\n\nThis was read late. It counts from when it was sent, {sent}."
    except Refusal as refusal:
        text = f"Nothing was changed. {refusal.detail}"
    return notice(
        message.conversation_id, message.thread_id, text[: Message.LONGEST], timezone.now()
    )


def _key(name: str) -> str:
    return re.sub(r"[!_-]", "", name.lower())


def _closest(name: str) -> list[Command]:
    return [COMMANDS[key] for key in get_close_matches(_key(name), COMMANDS, n=1, cutoff=0.85)]


@command("!help [schedule]", topic="help")
def help(typed: Typed) -> str:
    """Lists the commands, or says more on a topic."""
    topic = next((name for name in TOPICS if _key(typed.rest).startswith(name[:-1])), None)
    chosen = [each for each in dict.fromkeys(COMMANDS.values()) if topic in (None, each.topic)]
    lines = [f"- `{each.usage}`: {inspect.getdoc(each.body)}" for each in chosen]
    more = TOPICS[topic] if topic else "`/stop` ends the discussion and what is running in it."
    return "\n".join([*lines, "", more])
