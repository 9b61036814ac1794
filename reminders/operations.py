"""Listing and setting reminders."""

from reminders.models import Reminder
from reminders.policy import SELF_ONLY
from reminders.serializers import ReminderInput
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import find_agent
from wakeful.api.inputs import Data, tidy_name
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.errors import Forbidden, Invalid
from wakeful.wakeups.access import own_list, visible_to
from wakeful.wakeups.models import WakeupQuerySet
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import create, request_for
from wakeful.wakeups.policy import POLICIES


def reminders_of(caller: Caller, name: str | None) -> WakeupQuerySet[Reminder]:
    """Return the named agent's visible reminders. A person who names no agent gets all of them."""
    visible = visible_to(caller, Reminder)
    if not (caller.agent or name):
        return own_list(caller, visible)
    if caller.agent or caller.is_operator:
        return visible.filter(agent=own_agent(caller, name))
    met = Agent.objects.filter(conversations__members=caller.principal)
    shared = met.filter(name=tidy_name(name or "")).first()
    if not shared:
        raise Forbidden("Only those who share a conversation with an agent may read its reminders.")
    return visible.filter(agent=shared)


def set_reminder(
    caller: Caller, agent_name: str | None, data: Data, key: str | None = None
) -> Confirmation:
    caller.require(POLICIES[Reminder.KIND].rights.create)
    agent, values = own_agent(caller, agent_name), ReminderInput.read(data)
    key = values.pop("idempotency_key", key)
    here = caller.working_in or Conversation.objects.get(home_of=agent)
    request = request_for(POLICIES[Reminder.KIND], caller, here, values, clock.now(), agent)
    return create(request, key, asked=[(Reminder.KIND, agent.pk), values])


def own_agent(caller: Caller, name: str | None) -> Agent:
    """Return the agent that the caller means, or raise if the caller may not set its reminders."""
    if caller.agent and tidy_name(name or caller.agent.name) == caller.agent.name:
        return caller.agent
    if not caller.is_operator:
        raise Forbidden(SELF_ONLY)
    if not name:
        raise Invalid("Say whose reminders you mean.", "agent_name")
    return find_agent(name)
