from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from rest_framework import serializers

from reminders.models import Reminder
from reminders.policy import SELF_ONLY
from wakeful.accounts.models import Agent
from wakeful.accounts.principals import find_agent
from wakeful.api.inputs import Data, Moment, Several, Text, Values, Zone, tidy_name
from wakeful.conversations.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.rosters import roster_of
from wakeful.errors import Conflict, Forbidden, Invalid, OverLimit
from wakeful.timing import find_zone
from wakeful.wakeups.creating import Created, CreationInput, create, store
from wakeful.wakeups.options import OptionsInput
from wakeful.wakeups.rule_input import read_when
from wakeful.wakeups.run_options import Word


class ReminderInput(OptionsInput, CreationInput):
    """Exactly one of `delay_seconds` and `fire_at`."""

    message = Text(
        max_length=settings.WAKEFUL_TEXT_MAX_LENGTH,
        help_text="What to do on waking, with all that is needed to do it.",
    )
    delay_seconds = serializers.IntegerField(required=False, help_text="Seconds from now.")
    fire_at = Moment(required=False, help_text="ISO 8601; local time if it has no offset.")
    timezone = Zone(required=False, help_text="An IANA name, if not the usual zone.")
    model = Word(required=False, help_text="The model for that run.")
    timeout_seconds = serializers.IntegerField(
        required=False, min_value=1, help_text="For that run; at most the agent's own."
    )
    allowed_tools = Several(
        child=Word(),
        required=False,
        max_length=100,
        help_text="The only tools that run may use.",
    )


def own_agent(caller: Caller, name: str | None) -> Agent:
    """The agent whose reminders the caller means, if it may touch them."""
    if caller.agent and tidy_name(name or caller.agent.name) == caller.agent.name:
        return caller.agent
    if not caller.is_operator:
        raise Forbidden(SELF_ONLY)
    if not name:
        raise Invalid("Say whose reminders you mean.", "agent_name")
    return find_agent(name)


def set_reminder(
    caller: Caller, agent_name: str | None, data: Data, key: str | None = None
) -> Created:
    agent, values, now = own_agent(caller, agent_name), ReminderInput.read(data), timezone.now()
    where = Reminder.KIND, agent.pk
    return create(caller, key, where, values, lambda: _make(caller, agent, values, now))


def _make(caller: Caller, agent: Agent, values: Values, now: datetime) -> Created:
    zone = find_zone(values.get("timezone", caller.zone_name))
    when = read_when(values, ("delay_seconds", "fire_at"), zone, now)
    when.check_ahead(settings.WAKEFUL_REMINDER_MIN_SECONDS, settings.WAKEFUL_REMINDER_MAX_SECONDS)

    conversation = Conversation.objects.lock(
        (caller.working_in or Conversation.objects.get(home_of=agent)).id
    )
    if (agent := _lock(agent)).name not in (roster := roster_of(conversation.id)):
        raise Conflict(f"{agent} has just left this conversation.")
    _check_daily_cap(agent, now)
    reminder = Reminder(
        text=values["message"],
        agent=agent,
        author=agent,
        conversation=conversation,
        thread_id=caller.thread_id,
    )
    return store(caller, reminder, when, values, roster)


def _lock(agent: Agent) -> Agent:
    """Keeps its caps and its autonomy as they are until the commit."""
    return Agent.objects.select_for_update(no_key=True, of=["self"]).get(pk=agent.pk)


def _check_daily_cap(agent: Agent, now: datetime) -> None:
    recent = Reminder.objects.filter(agent=agent, created_at__gt=now - timedelta(hours=24))
    if recent.count() >= (cap := settings.WAKEFUL_REMINDER_MAX_PER_DAY):
        raise OverLimit(f"{agent} has set {cap} reminders in 24 hours, the most allowed.")
