"""Keeps each room's conversation in step with the room, and holds firings until it is."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from wakeful.accounts.models import Agent, Principal, Team
from wakeful.accounts.principals import principals_called
from wakeful.api.inputs import tidy_name
from wakeful.auth.callers import Caller
from wakeful.bridges.base import SERVICES, Gone, NoAnswer, Refused, Service, service_of
from wakeful.bridges.models import AllowedChat, Bot, Delivery, Event, Room, User
from wakeful.bridges.people import person_of
from wakeful.conversations.mentions import names_in
from wakeful.conversations.models import Conversation, Message
from wakeful.conversations.posting import notice, publish, storable
from wakeful.db import clock
from wakeful.db.connections import in_thread
from wakeful.db.ids import short_id
from wakeful.members import membership
from wakeful.notifications.channels import remove_channel
from wakeful.notifications.models import Channel
from wakeful.wakeups.due_times import ON_TIME_SECONDS, DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import End, Stop, Wait
from wakeful.wakeups.models import Cause, Hold, Wakeup
from wakeful.wakeups.operations.departures import telling_of_losses

OWN_HOLDS = (Hold.BRIDGE_DOWN, Hold.UNVERIFIED, Hold.IN_LINE)
ASK_AGAIN_SECONDS = 5
A_TURN_SECONDS = 0.3


def open_rooms(service: Service) -> QuerySet[Room]:
    rooms = Room.objects.filter(service=service.name, conversation__dissolved_at=None)
    return rooms.select_related("conversation")


def find(service: Service, room_id: str) -> Room | None:
    return open_rooms(service).filter(room_id=room_id).first()


@transaction.atomic
def open_room(
    service: Service, room_id: str, name: str, *members: Principal, whose: Principal | None = None
) -> Room:
    """Create a room and its conversation. For a private chat, `whose` is its person."""
    forget_ended(service, [room_id])
    here = Conversation.objects.create(id=short_id(service.prefix), name=_title(name or room_id))
    here.members.add(*members)
    return Room.objects.create(
        conversation=here, service=service.name, room_id=room_id, person=whose
    )


@transaction.atomic
def open_private(service: Service, room_id: str, person: Principal) -> Room:
    """Open or move the person's one private chat in this service. A new one gets their notices."""
    if room := open_rooms(service).filter(person=person).first():
        move(service, room.room_id, room_id)
        return open_rooms(service).get(pk=room.pk)
    room = open_room(service, room_id, f"{person} in {service.title}", person, whose=person)
    Channel.objects.get_or_create(person=person, url=f"{service.channel_scheme}:")
    return room


@transaction.atomic
def open_allowed(service: Service, chat: AllowedChat, name: str) -> Room:
    agents = Agent.objects.active().filter(name__in=agents_called(chat.agents))
    return open_room(service, chat.room_id, name, *agents)


def greet(room: Room) -> Message:
    """Post a greeting with working examples. Try it once, as the bot may not have joined yet."""
    agent = next((each.name for each in _agents_for(room) if each.autonomy), None)
    if person := room.person:
        text = (
            f"Hello, {person}. Try `remind me in 2 minutes to stretch`, or `!help`. Your own "
            f"notices come here too. Times are in {person.zone_name}; `!timezone` changes that."
        )
    else:
        task = f"@{agent} say hello" if agent else "remind me to stretch"
        text = f"Try `!schedule in 2 minutes, {task}`, or `!help`."
    if agent:
        text += f" `@{agent}` asks that agent, and after `!lead {agent}` it needs no mention."
    post = notice(room.pk, None, text, clock.now())
    publish([post])
    last_try = settings.WAKEFUL_DELIVERY_ATTEMPTS - 1
    Delivery.objects.filter(message=post.message).update(failures=last_try)
    return post.message


def rename(room: Room, name: str) -> None:
    if not room.person_id and (name := _title(name)) and name != room.conversation.name:
        Conversation.objects.filter(pk=room.pk).update(name=name)


@transaction.atomic
def move(service: Service, old_id: str, new_id: str, *, keeps_members: bool = False) -> None:
    """Follow a room to its new id, unless another open room already has that id."""
    if not find(service, new_id):
        forget_ended(service, [new_id])
        former = old_id if keeps_members else ""
        open_rooms(service).filter(room_id=old_id).update(room_id=new_id, former_id=former)
    allowed = AllowedChat.objects.filter(service=service.name)
    if not allowed.filter(room_id=new_id).exists():
        allowed.filter(room_id=old_id).update(room_id=new_id)


def welcome(room: Room, joined: Iterable[str]) -> None:
    service, new = SERVICES[room.service], set(joined) - _users_in(room)
    if service.takes_codes:  # A channel may have thousands of members, and few are linked.
        new &= set(User.objects.filter(service=room.service).values_list("user_id", flat=True))
    if newcomers := [person for each in sorted(new) if (person := person_of(service, each))]:
        membership.admit(room.conversation, *newcomers)


def see_out_all_but(room: Room, joined: Collection[str]) -> None:
    """Remove linked members who are not in `joined`. Unlinked members, such as agents, stay."""
    for user_id in _users_in(room).difference(joined):
        see_out(room, user_id)


def see_out(room: Room, user_id: str) -> None:
    for user in _members_of(room).filter(user_id=user_id):
        membership.leave(room.conversation, user.person)


@transaction.atomic
def close(service: Service, room_id: str, at: datetime | None = None) -> None:
    """End a room that the bot has left. Ignore an event from before the room was last opened."""
    room = find(service, room_id)
    if room and not (at and at < room.opened_at.replace(microsecond=0)):
        how = f"ending {room.conversation}, since the bot is no longer in that {service.title} chat"
        with telling_of_losses(room.conversation, None, how):
            membership.dissolve(room.conversation)
    forget_ended(service, [room_id])


def lose(room: Room) -> None:
    """Close a room that the service says the bot is not in, unless it has yet to be invited."""
    if Event.objects.filter(room_id=room.room_id).exists():
        close(SERVICES[room.service], room.room_id)


def ended(service: Service) -> QuerySet[Room]:
    return Room.objects.filter(service=service.name).exclude(conversation__dissolved_at=None)


@transaction.atomic
def forget_ended(service: Service, room_ids: Collection[str]) -> None:
    rooms = ended(service).filter(room_id__in=room_ids)
    theirs = Channel.objects.filter(url=f"{service.channel_scheme}:")
    for channel in theirs.filter(person__in=rooms.values("person")):
        if not open_rooms(service).filter(person=channel.person_id).exists():
            remove_channel(channel)
    rooms.delete()


def bring_in(asker: Principal, conversation: Conversation, text: str, **signal: object) -> None:
    """Add agents to a room when first mentioned, since they have no chat account to invite."""
    service = service_of(conversation.id)
    names = names_in(text) if service else []
    if not (service and names):
        return
    room = open_rooms(service).filter(pk=conversation.id).first()
    if not room:
        return
    offered = [tidy_name(name) for name in service.agents_offered(room.room_id)]
    wanted = agents_called([name for name in names if name in offered or not offered])
    if absent := list(Agent.objects.filter(name__in=wanted).exclude(conversations=conversation)):
        # With no list of agents, a group may use any, but a private chat gets no extra rights.
        is_offer = offered or not room.person_id
        membership.check_may_bring(asker, conversation, absent, wanted if is_offer else ())
        membership.admit(conversation, *absent)


def agents_called(names: Collection[str]) -> list[str]:
    """Return the names of the agents that these names refer to, expanding teams."""
    found = [*Agent.objects.active().filter(name__in=names), *Team.objects.filter(name__in=names)]
    return [agent.name for each in found for agent in principals_called(str(each))]


def _agents_for(room: Room) -> list[Agent]:
    """Return the agents that a mention by any member of the room would wake."""
    offered = [tidy_name(name) for name in SERVICES[room.service].agents_offered(room.room_id)]
    agents = (
        Caller(room.person).known_agents()
        if room.person and not offered
        else Agent.objects.active()
    )
    here = set(room.conversation.members.values_list("pk", flat=True))
    agents = agents.filter(name__in=offered) if offered else agents
    return [each for each in agents.order_by("pk")[:100] if each.pk in here or not each.roots]


def _members_of(room: Room) -> QuerySet[User]:
    users = User.objects.filter(service=room.service)
    return users.filter(person__conversations__in=Conversation.objects.open().filter(pk=room.pk))


def _users_in(room: Room) -> set[str]:
    return set(_members_of(room).values_list("user_id", flat=True))


def _title(name: str) -> str:
    return storable(name)[:100]


class RoomGate(Gate):
    """Holds a firing while its bridge is down or behind, and ends one whose author has left."""

    rank = 10
    seconds = 5

    def applies(self, due: DueTime) -> bool:
        return bool(service_of(due.wakeup.conversation_id))

    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        return replace(so_far, verdict=await self._verdict(due))

    async def _verdict(self, due: DueTime) -> Stop | None:
        bot, room, user, ahead = await in_thread(lambda: _facts(due))
        if not (bot and bot.is_connected and room) or room.is_behind:
            return Wait(Hold.BRIDGE_DOWN, _in(ASK_AGAIN_SECONDS))
        if ahead:
            return Wait(Hold.IN_LINE, _in(ahead * A_TURN_SECONDS))
        if not user or room.person_id:
            return None
        try:
            async with asyncio.timeout(self.seconds):
                if await SERVICES[room.service].is_in(bot, room, user.user_id):
                    return None
        except (NoAnswer, Refused, TimeoutError) as error:
            if isinstance(error, Gone):
                await in_thread(lambda: lose(room))
            return Wait(Hold.UNVERIFIED, _in(max(ASK_AGAIN_SECONDS, getattr(error, "wait", 0))))
        await in_thread(lambda: see_out(room, user.user_id))
        return End(user.person.name)


def _facts(due: DueTime) -> tuple[Bot | None, Room | None, User | None, int]:
    room = Room.objects.filter(pk=due.wakeup.conversation_id).first()
    if not room:
        return None, None, None, 0
    users = User.objects.filter(service=room.service).select_related("person")
    user = users.filter(person=due.wakeup.author_id).first()
    return Bot.objects.filter(pk=room.service).first(), room, user, _ahead_of(due)


def _ahead_of(due: DueTime) -> int:
    """Count the room's wake-ups that must fire before this one.

    Workers check many at once, so this keeps overdue wake-ups in order, oldest first.
    """
    wakeup = due.wakeup
    is_overdue = wakeup.hold or (due.now - wakeup.due_at).total_seconds() > ON_TIME_SECONDS
    if due.cause == Cause.MANUAL or not is_overdue:
        return 0
    waiting = Wakeup.objects.all().pending().filter(conversation=wakeup.conversation_id, failures=0)
    earlier = Q(due_at__lt=min(wakeup.due_at, due.now))
    return waiting.filter(earlier, hold__in=["", *OWN_HOLDS]).count()


def _in(seconds: float) -> datetime:
    return clock.now() + timedelta(seconds=seconds)
