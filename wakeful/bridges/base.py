"""What a chat service must bring to be bridged."""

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
    """Nothing is known to be wrong with the request. It may have been carried out, unless sure."""

    def __init__(self, reason: str, wait: float = 2, *, is_surely_undone: bool = False) -> None:
        super().__init__(reason)
        self.wait, self.is_surely_undone = wait, is_surely_undone


class Outage(NoAnswer):
    """The service, or a proxy before it, has answered that it is out of order."""


class Refused(Exception):
    """The service has said no."""


class Gone(Refused):
    """The bot is not in that room, or the room is no more."""


class Button(NamedTuple):
    label: str
    data: str


@dataclass(frozen=True)
class Outgoing:
    """A delivery, with all that its content is made of."""

    delivery: Delivery
    speaker: str
    """Empty if Wakeful itself speaks."""
    text: str
    root: str | None = None
    meant: Sequence[User] = ()
    buttons: Sequence[Button] = ()


class Connection(ABC):
    """A bridge's session with its service. Any error ends it, and the next starts afresh."""

    def __init__(self, bot: Bot) -> None:
        self.bot = bot

    @abstractmethod
    async def listen(self, caught_up: CaughtUp) -> None:
        """Hands what is said to the inbox, for good. Whenever nothing is left, and at least twice
        a minute, it tells `caught_up` the position that a later session may start from.
        """

    @abstractmethod
    async def send(self, delivery: Delivery) -> str:
        """Gives the id of its event. An earlier try may have arrived already."""

    def can_send_to(self, room_id: str) -> bool:
        return True

    async def set_typing(self, room_id: str, is_typing: bool) -> None:
        return None

    async def leave(self, room_id: str) -> None:
        """Its conversation has ended."""
        return


class Service(ABC):
    """The part that every process loads, so it imports no library of the service's."""

    name: ClassVar[str]
    title: ClassVar[str]
    prefix: ClassVar[str]
    """`con_` and two letters. It starts the id of a room's conversation, so that firing needs no
    query to tell one.
    """

    takes_codes: ClassVar[bool] = True
    """People link their accounts by a code, and have private chats."""
    sends_silent_triggers: ClassVar[bool] = False
    typing_seconds: ClassVar[float] = 0
    """How long its sign of typing lasts, if it has one."""
    room_rates: ClassVar[Sequence[tuple[int, float]]] = ()
    """At most so many messages in so many seconds, in each room."""
    overall_rates: ClassVar[Sequence[tuple[int, float]]] = ()

    @property
    def channel_scheme(self) -> str:
        return f"{self.name}-chat"

    @abstractmethod
    def connect(self, bot: Bot) -> AbstractAsyncContextManager[Connection]: ...

    @abstractmethod
    def parts_of(self, text: str) -> list[str]:
        """Each must fit one event."""

    @abstractmethod
    def content_of(self, outgoing: Outgoing) -> Json: ...

    @abstractmethod
    async def is_in(self, bot: Bot, room: Room, user_id: str) -> bool:
        """Asked by a worker, before a firing."""

    def spell(self, text: str, bot: Bot, is_private: bool) -> str:
        """Wakeful's own words, with each command as this service would deliver it."""
        return text.replace("`/stop`", "`!stop`")

    def doubt_about(self, delivery: Delivery, bot: Bot, now: datetime) -> str:
        """Why one that has been tried must not be tried again unless an operator says so."""
        return ""

    def obstacle(self) -> str | None:
        """What keeps its bridge from running, though the bot is signed in."""
        return None

    def may_use(self, user_id: str) -> bool:
        return True

    def name_for(self, user_id: str) -> str | None:
        """If set, a user who is not known yet becomes a new person of about this name."""
        return None

    def agents_offered(self, room_id: str) -> list[str]:
        """Those that a mention may bring into the room. Empty for any."""
        allowed = AllowedChat.objects.filter(service=self.name, room_id=room_id).first()
        return list(allowed.agents) if allowed else []


SERVICES: dict[str, Service] = {}


def service_of(conversation_id: str) -> Service | None:
    """None unless it is a room's conversation."""
    if conversation_id[6:7] != "_":  # Only a room's id has a prefix such as con_tg_.
        return None
    return next((e for e in SERVICES.values() if conversation_id.startswith(e.prefix)), None)
