"""Creating, changing and dissolving conversations, and adding and removing their members."""

from collections.abc import Collection, Sequence

from django.db import transaction

from wakeful.accounts.models import Agent, Principal, Team
from wakeful.accounts.principals import find_agent, lock_active, principals_called
from wakeful.api.inputs import Data, Input, Name, Several, Text, tidy_name
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import end_discussions
from wakeful.conversations.models import Conversation, Execution, Member
from wakeful.conversations.queries import lock_conversation
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, NotFound, about, quote
from wakeful.runs.control import cancel_all
from wakeful.wakeups.operations import departures
from wakeful.wakeups.operations.changes import recheck


class ConversationInput(Input):
    name = Text(max_length=100)
    members = Several(
        child=Name(),
        required=False,
        max_length=500,
        help_text="The other members. You are added automatically.",
    )
    lead = Name(required=False, help_text="The agent that answers when nobody is mentioned.")


class ConversationChanges(Input):
    name = Text(required=False, max_length=100)
    lead = Name(
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="The agent that answers when nobody is mentioned. Null removes the lead.",
    )


class MemberInput(Input):
    name = Name(help_text="The name of a person, an agent or a team. A team adds all its agents.")


@transaction.atomic
def create_conversation(caller: Caller, data: Data) -> Conversation:
    caller.require(rights.KEEP_CONVERSATIONS)
    values = ConversationInput.read(data)
    with about("members"):
        members = principals_called(*values.get("members", []))
    conversation = Conversation.objects.create(name=values["name"], creator=caller.principal)
    check_may_bring(caller.principal, conversation, members)
    conversation.members.add(caller.principal, *members)
    _set_lead(caller, conversation, values.get("lead"))
    return conversation


def create_home(agent: Agent) -> None:
    home = Conversation.objects.create(name=agent.name, lead=agent, home_of=agent)
    home.members.add(agent, Principal.objects.owner())


@transaction.atomic
def update_conversation(caller: Caller, conversation: Conversation, data: Data) -> Conversation:
    caller.require(rights.KEEP_CONVERSATIONS)
    changes = ConversationChanges.read(data)
    conversation = _lock_to_change(conversation)
    conversation.name = changes.get("name", conversation.name)
    conversation.save(update_fields=["name"])
    if "lead" in changes:
        _set_lead(caller, conversation, changes["lead"])
        recheck(departures.lock_unfinished([conversation]))
    return conversation


def delete_conversation(caller: Caller, conversation: Conversation) -> None:
    check_is_in_charge(caller, conversation, "delete a conversation")
    how = f"deleting the conversation {conversation}"
    with departures.telling_of_losses(conversation, caller.principal, how):
        dissolve(conversation)


def add_member(caller: Caller, conversation: Conversation, data: Data) -> None:
    caller.require(rights.KEEP_CONVERSATIONS)
    with about("name"):
        principals = principals_called(MemberInput.read(data)["name"])
    check_may_bring(caller.principal, conversation, principals)
    admit(conversation, *principals)


def check_may_bring(
    person: Principal,
    conversation: Conversation,
    principals: Sequence[Principal],
    offered: Collection[str] = (),
) -> None:
    """Raise Forbidden unless the person may add these principals to the conversation.

    Agents cost money, so a non-operator may add only agents that they share a conversation with, or
    that an operator has `offered`. Only an operator may add to a folder's conversation, or add an
    agent with roots, which runs as the owner's signed-in program.
    """
    if person.is_operator or not principals:
        return
    new = Principal.objects.filter(pk__in=[each.pk for each in principals])
    new = new.exclude(conversations=conversation)
    if conversation.directory and new.exists():
        raise Forbidden("Only an operator may add a member to a folder's conversation.")
    if rooted := [agent for agent in Agent.objects.filter(pk__in=new) if agent.roots]:
        raise Forbidden(
            f"{rooted[0]} works in folders on this host, so only an operator may bring it here."
        )
    known = Member.objects.filter(
        conversation__in=Conversation.objects.open().filter(members=person)
    )
    strangers = new.filter(is_agent=True).exclude(pk__in=known.values("principal"))
    if stranger := strangers.exclude(name__in=offered).first():
        raise Forbidden(
            f"You share no conversation with {stranger}, so only an operator may bring it here."
        )


def is_in_charge(caller: Caller, conversation: Conversation) -> bool:
    """True if the caller is an operator, the conversation's creator, or its only person."""
    if caller.is_operator or conversation.creator_id == caller.principal.pk:
        return True
    people = conversation.members.filter(is_agent=False)
    return list(people.values_list("pk", flat=True)[:2]) == [caller.principal.pk]


def check_is_in_charge(caller: Caller, conversation: Conversation, to: str) -> None:
    caller.require(rights.KEEP_CONVERSATIONS)
    if not is_in_charge(caller, conversation):
        raise Forbidden(f"Only an operator or the conversation's creator may {to}. You may leave.")


def remove_member(caller: Caller, conversation: Conversation, name: str) -> None:
    caller.require(rights.KEEP_CONVERSATIONS)
    principal = conversation.members.filter(name=tidy_name(name)).first()
    if not principal:
        raise NotFound(f"{quote(name)} is not a member of this conversation.")
    if principal.pk != caller.principal.pk:
        check_is_in_charge(caller, conversation, "remove a member")
    how = f"taking {principal} out of the conversation {conversation}"
    with departures.telling_of_losses(conversation, caller.principal, how):
        leave(conversation, principal)


@transaction.atomic
def admit(conversation: Conversation, *principals: Principal) -> None:
    conversation = _lock_to_change(conversation)
    lock_active(*principals)
    conversation.members.add(*principals)
    recheck(departures.lock_unfinished([conversation]))


@transaction.atomic
def leave(conversation: Conversation, principal: Principal) -> None:
    """Remove a member. When the last person leaves, the conversation is dissolved."""
    conversation = _lock_to_change(conversation)
    agent = conversation.home_of
    if agent and principal.pk in (agent.pk, Principal.objects.owner().pk):
        raise Conflict(f"This is the home of {agent}, so {principal} stays.")
    if conversation.directory and principal.pk == Principal.objects.owner().pk:
        raise Conflict(f"This is a folder's conversation, so {principal} stays. Delete it instead.")
    if not conversation.members.filter(is_agent=False).exclude(pk=principal.pk).exists():
        dissolve(conversation)
        return
    wakeups = departures.lock_unfinished([conversation])
    answered = departures.answered_by(wakeups, principal) if principal.is_agent else []
    Member.objects.filter(conversation=conversation, principal=principal).delete()
    Conversation.objects.filter(pk=conversation.pk, lead=principal.pk).update(lead=None)
    departures.follow_member(conversation, wakeups, principal)
    if principal.is_agent:
        teams = Team.objects.filter(coordinator=principal.pk).values_list("name", flat=True)
        departures.pause_those_mentioning(wakeups, [principal.name, *teams])
        departures.alert_of_those_left_alone(answered, principal)
        its_own = conversation.executions.filter(agent=principal.pk)
        cancel_all(its_own, "Its agent left the conversation.", clock.now())
    else:
        # A wake-up that is still active has been handed over, so its runs are kept.
        going_on = [each.id for each in wakeups if each.is_active]
        asked = conversation.executions.queued().filter(message__author=principal)
        cancel_all(asked.exclude(wakeup_id__in=going_on), f"{principal} has left.", clock.now())
    recheck(wakeups)


@transaction.atomic
def dissolve(conversation: Conversation) -> None:
    """End the conversation for its members. Its messages are kept for operators."""
    conversation = _lock_to_change(conversation)
    if conversation.home_of:
        raise Conflict(f"This is the home of {conversation.home_of}. Remove the agent instead.")
    dissolve_locked([conversation])


def dissolve_locked(conversations: Sequence[Conversation]) -> None:
    wakeups, now = departures.lock_unfinished(conversations), clock.now()
    end_discussions(conversations, now)
    its_runs = Execution.objects.filter(conversation__in=conversations)
    cancel_all(its_runs, "Its conversation ended.", now)
    departures.end_with_conversation(wakeups)
    Conversation.objects.filter(pk__in=[each.pk for each in conversations]).update(dissolved_at=now)


def _lock_to_change(conversation: Conversation) -> Conversation:
    if conversation.key:
        raise Conflict("A keyed conversation is its agent's alone. It can only be erased.")
    return lock_conversation(conversation.id)


def _set_lead(caller: Caller, conversation: Conversation, name: str | None) -> None:
    with about("lead"):
        conversation.lead = find_agent(name) if name else None
    conversation.save(update_fields=["lead"])
    if conversation.lead:
        check_may_bring(caller.principal, conversation, [conversation.lead])
        conversation.members.add(conversation.lead)
