"""Setting a bridge up on the host, and its status for /health, the console and `doctor`."""

import asyncio
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.db import transaction
from django.db.models import Count

from wakeful.accounts import audit
from wakeful.accounts.models import Principal, Team
from wakeful.accounts.principals import find_agent
from wakeful.api.inputs import tidy_name
from wakeful.bridges import outbox, rooms
from wakeful.bridges.base import SERVICES, NoAnswer, Refused, Service
from wakeful.bridges.models import AllowedChat, Bot, Delivery, Event, LinkCode, Room, User
from wakeful.errors import NotFound, Refusal
from wakeful.members import membership
from wakeful.runners.http import close_shared_sessions
from wakeful.words import counted

T = TypeVar("T")

STATES = ("off", "connected", "down")


def ask(request: Awaitable[T]) -> T:
    """Run a request to the chat service from a command, and turn its failure into a Refusal."""

    async def answer() -> T:
        try:
            return await request
        except (NoAnswer, Refused) as error:
            raise Refusal(str(error)) from None
        finally:
            await close_shared_sessions()

    return asyncio.run(answer())


def bot_of(service: Service) -> Bot:
    if bot := Bot.objects.filter(pk=service.name).first():
        return bot
    raise NotFound(f"The bot is not signed in. Run `wakeful {service.name} login`.")


def sign_in(service: Service, bot: Bot) -> None:
    """Save the bot. A running bridge then reconnects; if none runs, `wakeful serve` starts one."""
    with transaction.atomic():
        before = Bot.objects.filter(pk=service.name).first()
        if before and before.user_id == bot.user_id:
            bot.position = before.position
        elif before:  # A different bot may use the same ids for other messages.
            its_rooms = Room.objects.filter(service=service.name)
            Event.objects.filter(room_id__in=its_rooms.values("room_id")).delete()
        bot.service = service.name
        bot.save()
        outbox.senders.notify()
    _marker(service).touch()


@transaction.atomic
def sign_out(service: Service) -> None:
    """Delete the bot. The service's rooms stay, and their wake-ups are held."""
    Bot.objects.filter(pk=service.name).delete()
    outbox.senders.notify()


class SignIns:
    """Lets `wakeful serve` detect a sign-in from a file's mtime, without polling the database."""

    def __init__(self, service: Service) -> None:
        self.marker = _marker(service)
        self.seen = self._touched_at()
        if Bot.objects.filter(pk=service.name).exists():
            self.seen = -1

    def is_there_a_new_one(self) -> bool:
        before, self.seen = self.seen, self._touched_at()
        return self.seen != before

    def _touched_at(self) -> int:
        with suppress(FileNotFoundError):
            return self.marker.stat().st_mtime_ns
        return 0


@transaction.atomic
def allow(service: Service, room_id: str, name: str, agent_names: Sequence[str]) -> Room:
    """Allow the bot in a chat. If the chat is allowed already, replace its agents."""
    teams = set(Team.objects.values_list("name", flat=True))
    names = [n if n in teams else find_agent(n).name for n in map(tidy_name, agent_names)]
    chat, _ = AllowedChat.objects.update_or_create(
        service=service.name, room_id=room_id, defaults={"agents": list(dict.fromkeys(names))}
    )
    room = rooms.find(service, room_id)
    if not room:
        room = rooms.open_allowed(service, chat, name)
        rooms.greet(room)
    elif names:
        here, agents = room.conversation, rooms.agents_called(names)
        membership.admit(here, *Principal.objects.filter(name__in=agents))
        for agent in here.members.filter(is_agent=True).exclude(name__in=agents):
            membership.leave(here, agent)
    return room


@transaction.atomic
def disallow(service: Service, room_id: str) -> None:
    if not AllowedChat.objects.filter(service=service.name, room_id=room_id).delete()[0]:
        raise NotFound(f"{room_id} is not among the allowed chats.")
    rooms.close(service, room_id)


@transaction.atomic
def unlink(service: Service, person: Principal) -> None:
    """Unlink a person's chat account, and remove them from all of that service's rooms."""
    codes = LinkCode.objects.filter(service=service.name, person=person).delete()[0]
    if user := User.objects.filter(service=service.name, person=person).first():
        for room in rooms.open_rooms(service).filter(conversation__members=person):
            rooms.see_out(room, user.user_id)
            rooms.forget_ended(service, [room.room_id] if room.person_id else [])
        audit.record("person", person.name, "unlinked", before={service.name: user.user_id})
        user.delete()
    elif not codes:
        raise NotFound(f"{person} is not linked in {service.title}.")


def _marker(service: Service) -> Path:
    return Path(settings.WAKEFUL_HOME, f"{service.name}.signed-in")


def states() -> dict[str, str]:
    signed_in = {
        bot.service: "connected" if bot.is_connected else "down" for bot in Bot.objects.all()
    }
    return dict.fromkeys(SERVICES, "off") | signed_in


def complaints() -> list[str]:
    bots = list(Bot.objects.order_by("service"))
    if not bots:
        return []
    found = [
        f"The {SERVICES[bot.service].title} bridge is down, so wake-ups in its rooms wait. "
        + (bot.trouble or f"Start `wakeful serve`, or `wakeful {bot.service} run`.")
        for bot in bots
        if not bot.is_connected
    ]
    held = Delivery.objects.filter(status=Delivery.Status.HELD).order_by()
    return found + [
        f"{counted(count, 'message')} may not have reached {SERVICES[service].title}. An operator "
        "resends or drops each in the admin, under Deliveries."
        for service, count in held.values_list("room__service").annotate(Count("id"))
    ]
