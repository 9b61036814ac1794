from datetime import datetime

from reminders import queries
from reminders.inputs import ReminderInput
from reminders.models import Reminder
from reminders.policy import SELF_ONLY
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import find_agent, lock_active
from wakeful.api.inputs import Data, Values, tidy_name
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import roster_of
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid
from wakeful.timing import find_zone
from wakeful.wakeups.access import own_list, visible_to
from wakeful.wakeups.models import WakeupQuerySet
from wakeful.wakeups.operations.changes import Confirmation
from wakeful.wakeups.operations.create import create, store
from wakeful.wakeups.operations.when import read_new
from wakeful.wakeups.policy import POLICIES


def reminders_of(caller: Caller, name: str | None) -> WakeupQuerySet[Reminder]:
    """Those of the named agent that the caller may read. A person who names none means all."""
    visible = visible_to(caller, Reminder)
    if not (caller.agent or name):
        return own_list(caller, visible)
    if caller.agent or caller.is_operator:
        return visible.filter(agent=own_agent(caller, name))
    met = Agent.objects.filter(conversations__members=caller.principal)
    if not (shared := met.filter(name=tidy_name(name or "")).first()):
        raise Forbidden("Only those who share a conversation with an agent may read its reminders.")
    return visible.filter(agent=shared)


def set_reminder(
    caller: Caller, agent_name: str | None, data: Data, key: str | None = None
) -> Confirmation:
    agent, values, now = own_agent(caller, agent_name), ReminderInput.read(data), clock.now()
    where = Reminder.KIND, agent.pk
    return create(caller, key, where, values, lambda: _make(caller, agent, values, now))


def own_agent(caller: Caller, name: str | None) -> Agent:
    """The agent whose reminders the caller means, if it may set them."""
    if caller.agent and tidy_name(name or caller.agent.name) == caller.agent.name:
        return caller.agent
    if not caller.is_operator:
        raise Forbidden(SELF_ONLY)
    if not name:
        raise Invalid("Say whose reminders you mean.", "agent_name")
    return find_agent(name)


def _make(caller: Caller, agent: Agent, values: Values, now: datetime) -> Confirmation:
    zone = find_zone(values.get("timezone", caller.zone_name))
    when, _ = read_new(values, POLICIES[Reminder.KIND], zone, now)
    place = caller.working_in or Conversation.objects.get(home_of=agent)
    conversation = lock_conversation(place.id)
    lock_active(agent)  # This keeps its caps and its autonomy as they are until the commit.
    if agent.pk not in (roster := roster_of(conversation.id)).by_id:
        raise Conflict(f"{agent} has just left this conversation.")
    return store(caller, new_reminder(caller, agent, conversation, values), when, values, roster)


def new_reminder(caller: Caller, agent: Agent, here: Conversation, values: Values) -> Reminder:
    """With its text and its place."""
    reminder = queries.new_reminder(text=values["message"], thread_id=caller.open_thread())
    reminder.agent, reminder.conversation = agent, here
    return reminder
