"""An agent's defaults: the options that a new wake-up gets unless its creator gives them."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from wakeful.accounts.models import Agent
from wakeful.api.bodies import read_json
from wakeful.api.inputs import Input, Values, printable
from wakeful.auth.callers import Caller
from wakeful.conversations.rosters import Roster
from wakeful.errors import Invalid
from wakeful.timing import Shape, parse_quiet_hours
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.validation import check_runner
from wakeful.wakeups.operations.when import When
from wakeful.wakeups.options import SCHEDULE, options_of, with_options
from wakeful.wakeups.policy import policy_of
from wakeful.words import listed

FOR_ANY = (
    *("retries", "follow_zone", "timeout_seconds", "daily_budget_usd", "model", "allowed_tools"),
    *("history_limit", "worktree", "catch_up_seconds", "max_nags", "silent", "new_thread"),
)
FOR_REPEATS = "quiet_hours", "quiet_mode", "holidays", "spread_seconds", "overlap"
"""A one-time wake-up gets none of these, since they would move or drop the time that was chosen."""


@with_options(SCHEDULE, *FOR_ANY, *FOR_REPEATS)
class DefaultsInput(Input):
    pass


@extend_schema_field({"type": "object", "additionalProperties": True})
class Defaults(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        try:
            given = read_json(data) if isinstance(data, str) else data
            known = DefaultsInput._declared_fields
            unknown = given.keys() - known.keys() if isinstance(given, Mapping) else set()
            if unknown:
                name = printable(unknown.pop())
                raise Invalid(f"{name} can have no default. These can: {listed(known)}.")
            values = DefaultsInput.read(given)
        except Invalid as error:
            raise serializers.ValidationError(error.detail) from None
        return {name: value for name, value in values.items() if value is not None} or None


def check_defaults(agent: Agent) -> None:
    """Refuse defaults that the agent can't use, since every new wake-up would then be refused."""
    if not agent.defaults:
        return
    check_runner(agent, Wakeup(kind=SCHEDULE, **agent.defaults), agent.defaults)
    if "daily_budget_usd" in agent.defaults and agent.why_no_cost():
        raise Invalid(agent.why_no_cost())


def defaults_for(
    caller: Caller, wakeup: Wakeup, when: When, values: Values, roster: Roster
) -> Values:
    """Return the defaults that suit a new wake-up, and that all of its agents agree on."""
    agents = roster.load(policy_of(wakeup).responders(wakeup, roster))
    if not (agents and all(agent.defaults for agent in agents)):
        return {}
    rule, unsuited = when.timetable.rule, set[str]()
    if not rule.recurring or values.get("back_to_back"):
        unsuited.update(FOR_REPEATS)
    if values.get("on_event") or values.get("after"):
        unsuited.add("overlap")  # Skipping an overlapping run would lose its event for good.
    if _is_all_quiet(when, agents[0].defaults):
        unsuited.add("quiet_hours")
    if values.get("notify_only"):
        unsuited.update({*FOR_ANY} - {"follow_zone", "max_nags"})
    # A rule that names another zone, as "9am in Tokyo" does, must stay in that zone. The exception
    # is a backend that names the zone of a user who has none yet.
    users_zone = wakeup.conversation.timezone
    is_by_backend = roster.key and not caller.is_a_user
    if str(rule.zone) != (users_zone or caller.zone_name) and (users_zone or not is_by_backend):
        unsuited.add("follow_zone")
    return {
        name: value
        for name, value in agents[0].defaults.items()
        if name in options_of(wakeup.kind).keys() - unsuited
        and all(agent.defaults.get(name) == value for agent in agents)
    }


def _is_all_quiet(when: When, defaults: Values) -> bool:
    """Return whether the default quiet hours cover every time of the rule.

    Whoever asks for "daily at 23:00" means that time, even if the agent is quiet at night.
    """
    hours = defaults.get("quiet_hours")
    if not hours:
        return False
    shape = Shape(None, parse_quiet_hours(hours), False, None, timedelta())
    return not next(shape.times(when.timetable.rule, when.first_after(when.now)), None)
