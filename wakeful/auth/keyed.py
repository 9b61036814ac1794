"""Keyed conversations: one for each user of a product, with its agent as lead and only member."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from django.db import transaction
from rest_framework import serializers

from wakeful.accounts.models import Agent
from wakeful.accounts.principals import ME, zone_changed
from wakeful.api.inputs import Data, Identifier, Input, Zone, tidy_name
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.tokens import keyed_token
from wakeful.conversations import queries
from wakeful.conversations.models import Conversation
from wakeful.conversations.models.conversation import remove_keyed_workspace
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid

FIELD = "conversation_key"


class UserKey(Identifier):
    """A product's own id for a user. It is case-sensitive, or two users could be merged."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=200, **kwargs)


class Whose(Input):
    """A user's key. A blank is refused, since it would mean no user, or all of them."""

    conversation_key = UserKey()


class TokenInput(Input):
    key = UserKey(help_text="Your own id for the user.")
    timezone = Zone(
        required=False, help_text="The user's time zone. It is kept until you send another."
    )
    ttl_seconds = serializers.IntegerField(default=3600, min_value=1, max_value=86_400)


class Token(NamedTuple):
    token: str
    conversation: str
    expires_at: datetime


def make_token(caller: Caller, agent_name: str, data: Data) -> Token:
    caller.require(rights.ACT_FOR_USERS)
    agent = caller.agent
    if not (agent and caller.lasting_key and tidy_name(agent_name) in (agent.name, ME)):
        raise Forbidden("An agent makes only its own tokens.")
    values = TokenInput.read(data)
    conversation = open_one(agent, values["key"])
    set_zone(caller, conversation, values.get("timezone", conversation.timezone))
    # Round up, since a token stores its expiry in whole seconds.
    end = (clock.now() + timedelta(0, values["ttl_seconds"], 999_999)).replace(microsecond=0)
    return Token(keyed_token(conversation, caller.lasting_key, end), conversation.id, end)


def set_zone(caller: Caller, conversation: Conversation, zone_name: str) -> None:
    """Set a user's time zone. Only their wake-ups with `follow_zone` move to it."""
    if zone_name == conversation.timezone:
        return
    with transaction.atomic():
        conversation.timezone, zone = zone_name, zone_name or caller.usual_zone_name
        Conversation.objects.filter(pk=conversation.pk).update(timezone=zone_name)
        zone_changed.send(Conversation, zone=zone, conversation=conversation)


@cache
def with_key_field(fields: type[Input]) -> type[Input]:
    """Add `conversation_key` to a create's input. Tools omit it, so no model can choose a user."""
    help_text = "The user of your product that this is for. Needs the agent's lasting key."
    more = {FIELD: UserKey(required=False, help_text=help_text), "__doc__": fields.__doc__}
    return type(fields.__name__, (fields,), more)


def read_key(value: object) -> str:
    return str(Whose.read({FIELD: value})[FIELD])


def split_key(caller: Caller, data: Data) -> tuple[str | None, Data]:
    """Split a create's data into the user's key and the other fields.

    The key is None if none was sent, or if the caller is already in that user's conversation.
    """
    if not (isinstance(data, Mapping) and FIELD in data):
        return None, data
    rest = {name: value for name, value in data.items() if name != FIELD}
    # A backend's null is refused: it is more likely a bug than a request for the agent's home.
    is_left_out = data[FIELD] is None and not (caller.agent and caller.lasting_key)
    key = None if is_left_out else read_key(data[FIELD])
    if key is None or (caller.keyed and caller.keyed.key == key):
        return None, rest
    caller.require(rights.ACT_FOR_USERS)
    if rest.get("conversation"):
        raise Invalid(f"Send conversation or {FIELD}, not both.", "conversation", FIELD)
    return key, rest


def placed_by_key(caller: Caller, data: Data) -> tuple[Caller, Data]:
    """Return the caller, moved to the user that `data` names if any, and the rest of `data`."""
    key, rest = split_key(caller, data)
    return caller.at(open_one(caller.agent, key)) if key and caller.agent else caller, rest


def open_one(agent: Agent, key: str) -> Conversation:
    if conversation := open_all(agent, [key]).get(key):
        return conversation
    raise Conflict("This conversation was being erased. Send the request again.")


def open_all(agent: Agent, keys: Collection[str]) -> dict[str, Conversation]:
    """Find or create each key's conversation, omitting any that is erased meanwhile."""
    found = queries.keyed_conversations(agent.pk, keys)
    if new := set(keys) - found.keys():
        with transaction.atomic():
            found |= queries.insert_keyed(agent.pk, new)
    return found


def remove_workspace_if_erased(conversation_id: str) -> None:
    """Remove a user's workspace if the user has been erased, since a run may have recreated it."""
    if not Conversation.objects.filter(pk=conversation_id).exists():
        remove_keyed_workspace(conversation_id)
