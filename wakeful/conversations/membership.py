"""Conversations beginning and ending, and members coming and going."""

from django.db import transaction
from django.utils import timezone

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.principals import find_agent
from wakeful.accounts.teams import principals_called
from wakeful.api.inputs import Data, Input, Name, Several, Text, tidy_name
from wakeful.conversations.callers import Caller
from wakeful.conversations.discussions import end_discussion
from wakeful.conversations.interventions import cancel_executions
from wakeful.conversations.models import Conversation, Member
from wakeful.conversations.signals import conversation_dissolved, member_left, roster_changed
from wakeful.errors import Conflict, NotFound, about, quote


class ConversationInput(Input):
    name = Text(max_length=100)
    members = Several(child=Name(), required=False, max_length=500, help_text="Besides you.")
    lead = Name(required=False, help_text="The agent that answers when nobody is mentioned.")


class ConversationChanges(Input):
    name = Text(required=False, max_length=100)
    lead = Name(required=False, allow_blank=True, allow_null=True, help_text="Null: no lead.")


class MemberInput(Input):
    name = Name(help_text="A person, an agent, or a team for all its agents.")


@transaction.atomic
def create_conversation(caller: Caller, data: Data) -> Conversation:
    caller.must_be_a_person("create a conversation")
    values = ConversationInput.read(data)
    with about("members"):
        members = [each for name in values.get("members", []) for each in principals_called(name)]
    conversation = Conversation.objects.create(name=values["name"])
    conversation.members.add(caller.principal, *members)
    _set_lead(conversation, values.get("lead"))
    return conversation


def create_home(agent: Agent) -> None:
    home = Conversation.objects.create(name=agent.name, lead=agent, home_of=agent)
    home.members.add(agent, Principal.objects.owner())


@transaction.atomic
def update_conversation(caller: Caller, conversation: Conversation, data: Data) -> Conversation:
    caller.must_be_a_person("change a conversation")
    changes = ConversationChanges.read(data)
    conversation = Conversation.objects.lock(conversation.id)
    conversation.name = changes.get("name", conversation.name)
    conversation.save(update_fields=["name"])
    if "lead" in changes:
        _set_lead(conversation, changes["lead"])
        roster_changed.send(Conversation, conversation=conversation)
    return conversation


def delete_conversation(caller: Caller, conversation: Conversation) -> None:
    caller.must_be_a_person("delete a conversation")
    dissolve(conversation)


def add_member(caller: Caller, conversation: Conversation, data: Data) -> None:
    caller.must_be_a_person("add a member")
    with about("name"):
        principals = principals_called(MemberInput.read(data)["name"])
    admit(conversation, *principals)


def remove_member(caller: Caller, conversation: Conversation, name: str) -> None:
    caller.must_be_a_person("remove a member")
    if not (principal := conversation.members.filter(name=tidy_name(name)).first()):
        raise NotFound(f"{quote(name)} is not a member of this conversation.")
    leave(conversation, principal)


@transaction.atomic
def admit(conversation: Conversation, *principals: Principal) -> None:
    Conversation.objects.lock(conversation.id).members.add(*principals)
    roster_changed.send(Conversation, conversation=conversation)


@transaction.atomic
def leave(conversation: Conversation, principal: Principal) -> None:
    """With its last person, the conversation dissolves."""
    conversation = Conversation.objects.lock(conversation.id)
    agent = conversation.home_of
    if agent and principal.pk in (agent.pk, Principal.objects.owner().pk):
        raise Conflict(f"This is the home of {agent}, so {principal} stays.")
    if not conversation.members.filter(is_agent=False).exclude(pk=principal.pk).exists():
        dissolve(conversation)
        return
    Member.objects.filter(conversation=conversation, principal=principal).delete()
    Conversation.objects.filter(pk=conversation.pk, lead=principal.pk).update(lead=None)
    member_left.send(Conversation, conversation=conversation, principal=principal)
    roster_changed.send(Conversation, conversation=conversation)
    its_own = conversation.executions.filter(agent=principal.pk)
    cancel_executions(its_own, "Its agent left the conversation.", timezone.now())


@transaction.atomic
def dissolve(conversation: Conversation) -> None:
    """It ends for its members. What was said stays, for operators."""
    conversation, now = Conversation.objects.lock(conversation.id), timezone.now()
    if conversation.home_of:
        raise Conflict(f"This is the home of {conversation.home_of}. Remove the agent instead.")
    # Wake-ups first, as in firing: whatever one posts at this moment is then cancelled below.
    conversation_dissolved.send(Conversation, conversation=conversation)
    cancel_executions(conversation.executions.all(), "Its conversation ended.", now)
    end_discussion(conversation, now)
    Conversation.objects.filter(pk=conversation.pk).update(dissolved_at=now)


def erase(conversation: Conversation) -> None:
    if not conversation.dissolved_at:
        raise Conflict("Dissolve it first.")
    conversation.delete()


def leave_all(principal: Principal) -> None:
    """An agent's home goes last: what it had set elsewhere moves there, and ends with it."""
    for conversation in Conversation.objects.open().filter(members=principal):
        if conversation.home_of_id != principal.pk:
            leave(conversation, principal)
    for home in Conversation.objects.filter(home_of=principal.pk):
        Conversation.objects.filter(pk=home.pk).update(home_of=None)
        dissolve(home)


def _set_lead(conversation: Conversation, name: str | None) -> None:
    with about("lead"):
        conversation.lead = find_agent(name) if name else None
    conversation.save(update_fields=["lead"])
    if conversation.lead:
        conversation.members.add(conversation.lead)
