"""The registry of `!commands` that a person types in a conversation, and `!help`."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches

from wakeful.accounts import audit
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Message
from wakeful.conversations.posting import Post, notice
from wakeful.db import clock
from wakeful.errors import Refusal
from wakeful.markup import as_code
from wakeful.timing import find_zone
from wakeful.words import in_words

COMMAND = re.compile(r"([!/])([a-z_-]{1,40}):?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Typed:
    caller: Caller
    message: Message
    rest: str
    """The text after the command's name."""
    about: str | None = None
    """The id of the wake-up whose message the command replies to. Empty if the id must be typed."""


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
"""Each name and alias, without its `!`, dashes and underscores, maps to its command."""

TOPICS: dict[str, str] = {}
"""The text that `!help TOPIC` adds below the topic's commands."""


def command(usage: str, *aliases: str, topic: str) -> Callable[[Body], Body]:
    """Register a chat command. The function's docstring is its help, and its result is posted."""

    def declare(body: Body) -> Body:
        declared = Command(usage, topic, body)
        COMMANDS.update({_key(name): declared for name in (usage.split()[0], *aliases)})
        return body

    return declare


def is_command(text: str) -> bool:
    """True for a command, even a misspelt one, which should get a hint and not wake the lead."""
    return bool(_meant_by(text))


def answer(caller: Caller, message: Message, about: str | None = None) -> Post:
    """Run the message's command, and return a notice with the result or the refusal."""
    mark, name, rest = COMMAND.findall(message.whole_text)[0]
    try:
        if mark == "/" or _key(name) not in COMMANDS:
            typed = f"{mark}{name} {rest}".strip() if name.lower() == "stop" else mark + name
            raise Refusal(
                f"There is no {as_code(typed, 40)}. Did you mean `{_meant_by(message.text)}`?"
            )
        with audit.coming_by("chat", lambda: caller.principal.pk):
            text = COMMANDS[_key(name)].body(
                Typed(
                    replace(caller, answered_in=(message.conversation_id, message.thread_id)),
                    message,
                    rest.strip(),
                    about,
                )
            )
        if caller.asked_at and COMMANDS[_key(name)].takes_a_time:
            sent = in_words(caller.asked_at, find_zone(caller.zone_name))
            text += f"\n\nThis was read late. It counts from when it was sent, {sent}."
    except Refusal as refusal:
        text = f"Nothing was changed. {refusal.detail}"
    return notice(message.conversation_id, message.thread_id, text[: Message.LONGEST], clock.now())


def _key(name: str) -> str:
    return re.sub(r"[!_-]", "", name.lower())


def _meant_by(text: str) -> str:
    """Return the usage of the closest command, as for `/help` or `!list schedules`, or ""."""
    found = COMMAND.fullmatch(text)
    if not found:
        return ""
    mark, name, rest = found[1], _key(found[2]), (found[3] or "").split()[:1]
    if name == "stop":
        return "/stop"
    # Agents have slash commands of their own, so after a slash only an exact name matches.
    names = [name, name + _key(*rest or [""])[:40]] if mark == "!" else [name]
    close = (
        key
        for each in names
        for key in get_close_matches(each, COMMANDS, 1, 0.85 if mark == "!" else 1)
    )
    return next((COMMANDS[key].usage for key in close), "")


@command("!help [schedule]", topic="help")
def help(typed: Typed) -> str:
    """Lists the commands, or explains a topic."""
    topic = next((name for name in TOPICS if _key(typed.rest).startswith(name[:-1])), None)
    chosen = [each for each in dict.fromkeys(COMMANDS.values()) if topic in (None, each.topic)]
    lines = [f"- `{each.usage}`: {inspect.getdoc(each.body)}" for each in chosen]
    more = TOPICS[topic] if topic else "`/stop` ends the agents' discussion and cancels its runs."
    return "\n".join([*lines, "", more])
