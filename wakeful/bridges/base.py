"""The interface that each chat service implements, and the errors that it raises."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from wakeful.bridges.models import AllowedChat, Bot, Delivery, Room, User

Json = dict[str, Any]
CaughtUp = Callable[[str], Awaitable[None]]


class NoAnswer(Exception):
    """A temporary failure. The request may have taken effect, unless `is_surely_undone` is set."""

    def __init__(self, reason: str, wait: float = 2, *, is_surely_undone: bool = False) -> None:
        super().__init__(reason)
        self.wait, self.is_surely_undone = wait, is_surely_undone


class Outage(NoAnswer):
    """The service, or a proxy in front of it, has answered with a server error."""


class Refused(Exception):
    """The service has rejected the request."""


class Gone(Refused):
    """The bot is not in the room, or the room no longer exists."""


class Button(NamedTuple):
    label: str
    data: str


@dataclass(frozen=True)
class Outgoing:
    """A delivery, with everything that is needed to render its content."""

    delivery: Delivery
    speaker: str
    """The author's name, or "" for Wakeful's own messages."""
    text: str
    root: str | None = None
    meant: Sequence[User] = ()
    buttons: Sequence[Button] = ()


class Connection(ABC):
    """A bridge's session with its service. Any error ends it, and the bridge opens a new one."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot

    @abstractmethod
    async def listen(self, caught_up: CaughtUp) -> None:
        """Pass incoming messages to the inbox, forever.

        Whenever there is no backlog, and at least twice a minute, call `caught_up` with the
        position that a later session can resume from.
        """

    @abstractmethod
    async def send(self, delivery: Delivery) -> str:
        """Send a delivery and return its event id. An earlier attempt may have arrived already."""

    def can_send_to(self, room_id: str) -> bool:
        return True

    async def set_typing(self, room_id: str, is_typing: bool) -> None:
        return None

    async def leave(self, room_id: str) -> None:
        """Leave a room whose conversation has ended."""
        return


class Service(ABC):
    """A chat service. Every process loads this, so it must not import the service's library."""

    name: ClassVar[str]
    title: ClassVar[str]
    prefix: ClassVar[str]
    """The id prefix of the service's conversations: `con_` and two letters. It lets firing
    recognise a room's conversation without a query.
    """

    takes_codes: ClassVar[bool] = True
    """True if people link their accounts with a code, and have private chats with the bot."""
    sends_silent_triggers: ClassVar[bool] = False
    typing_seconds: ClassVar[float] = 0
    """How long the typing indicator lasts, or 0 if the service has none."""
    room_rates: ClassVar[Sequence[tuple[int, float]]] = ()
    """The rate limits for each room, as (messages, seconds)."""
    overall_rates: ClassVar[Sequence[tuple[int, float]]] = ()

    @property
    def channel_scheme(self) -> str:
        return f"{self.name}-chat"

    @abstractmethod
    def connect(self, bot: Bot) -> AbstractAsyncContextManager[Connection]: ...

    @abstractmethod
    def parts_of(self, text: str) -> list[str]:
        """Split text into parts that each fit in one event."""

    @abstractmethod
    def content_of(self, outgoing: Outgoing) -> Json: ...

    @abstractmethod
    async def is_in(self, bot: Bot, room: Room, user_id: str) -> bool:
        """Ask the service whether the user is in the room. A worker calls this before a firing."""

    def spell(self, text: str, bot: Bot, is_private: bool) -> str:
        """Rewrite the commands in Wakeful's own text as they must be typed in this service."""
        return text.replace("`/stop`", "`!stop`")

    def doubt_about(self, delivery: Delivery, bot: Bot, now: datetime) -> str:
        """Return why a delivery must not be retried without an operator, or "" if it may be."""
        return ""

    def obstacle(self) -> str | None:
        """Return why the bridge can't run although the bot is signed in, or None if it can."""
        return None

    def may_use(self, user_id: str) -> bool:
        return True

    def name_for(self, user_id: str) -> str | None:
        """Return a name for an unknown user's new person, or None to create no person."""
        return None

    def agents_offered(self, room_id: str) -> list[str]:
        """Return the agents that a mention may add to the room. An empty list allows any."""
        allowed = AllowedChat.objects.filter(service=self.name, room_id=room_id).first()
        return list(allowed.agents) if allowed else []


SERVICES: dict[str, Service] = {}


def service_of(conversation_id: str) -> Service | None:
    """Return the chat service of a conversation, or None if it is not bridged."""
    if conversation_id[6:7] != "_":  # Only a room's id has a prefix such as con_tg_.
        return None
    return next((e for e in SERVICES.values() if conversation_id.startswith(e.prefix)), None)
