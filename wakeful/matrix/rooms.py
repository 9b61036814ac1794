"""A room's conversation follows the room."""

from collections.abc import Collection

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from wakeful.accounts.models import Agent, Principal, Team
from wakeful.accounts.principals import principals_called
from wakeful.api.inputs import tidy_name
from wakeful.conversations.chat.mentions import names_in
from wakeful.conversations.chat.posting import notice, publish
from wakeful.conversations.chat.texts import storable
from wakeful.conversations.models import Conversation
from wakeful.db.ids import short_id
from wakeful.matrix.models import ROOM_PREFIX, Room, User
from wakeful.matrix.people import person_of
from wakeful.workspace import membership

GREETING = "Try `!schedule in 2 minutes, say hello`, or `!help`. `@name` asks an agent."


def open_conversation(room_id: str) -> Conversation | None:
    return Conversation.objects.open().filter(room__room_id=room_id).first()


@transaction.atomic
def accept_invitation(room_id: str, inviter: str) -> bool:
    if not (person := person_of(inviter)):
        return False
    if not open_conversation(room_id):
        Room.objects.filter(room_id=room_id).delete()
        conversation = Conversation.objects.create(id=short_id(ROOM_PREFIX), name=room_id[:100])
        conversation.members.add(person)
        Room.objects.create(conversation=conversation, room_id=room_id)
        publish([notice(conversation.id, None, GREETING, timezone.now())])
    return True


@transaction.atomic
def welcome(room_id: str, name: str, joined: Collection[str]) -> None:
    if not (conversation := open_conversation(room_id)):
        return
    if (name := storable(name)[:100]) and name != conversation.name:
        Conversation.objects.filter(pk=conversation.pk).update(name=name)
    if newcomers := list(filter(None, map(person_of, sorted(set(joined) - _users_in(room_id))))):
        membership.admit(conversation, *newcomers)


def see_out_all_but(room_id: str, joined: Collection[str]) -> None:
    """Members who are no Matrix users, such as agents, stay."""
    for user_id in _users_in(room_id).difference(joined):
        see_out(room_id, user_id)


def see_out(room_id: str, user_id: str) -> None:
    if conversation := open_conversation(room_id):
        for user in User.objects.filter(pk=user_id, person__conversations=conversation):
            membership.leave(conversation, user.person)


@transaction.atomic
def close(room_id: str) -> None:
    """The bot is no longer there."""
    if conversation := open_conversation(room_id):
        membership.dissolve(conversation)
    Room.objects.filter(room_id=room_id).delete()


def abandoned() -> list[str]:
    """The rooms whose conversations have ended."""
    ended = Room.objects.exclude(conversation__dissolved_at=None)
    return list(ended.values_list("room_id", flat=True))


def bring_in_mentioned(person: Principal, conversation: Conversation, text: str) -> None:
    """An agent has no Matrix account to be invited by, so it joins at its first mention."""
    offered = [tidy_name(name) for name in settings.WAKEFUL_MATRIX_AGENTS]
    names = [name for name in names_in(text) if name in offered or not offered]
    found = [*Agent.objects.active().filter(name__in=names), *Team.objects.filter(name__in=names)]
    wanted = {agent.pk: agent for each in found for agent in principals_called(str(each))}
    here = set(conversation.members.values_list("pk", flat=True)) if wanted else set()
    if absent := [agent for pk, agent in wanted.items() if pk not in here]:
        membership.check_may_bring(person, conversation, absent)
        membership.admit(conversation, *absent)


def _users_in(room_id: str) -> set[str]:
    users = User.objects.filter(person__conversations__room__room_id=room_id)
    return set(users.values_list("pk", flat=True))
