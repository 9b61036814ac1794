"""An option that a runner can't honour is refused when the wake-up is made."""

from typing import Any

from rest_framework import serializers

from wakeful.accounts.aliases import find_alias
from wakeful.accounts.models import Agent
from wakeful.api.inputs import Text
from wakeful.conversations.rosters import Seat
from wakeful.errors import Invalid, about, quote
from wakeful.runners.codex import NO_TOOL_LIST
from wakeful.timing.words import listed
from wakeful.tools.registry import MCP_PREFIX, TOOLS
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import policy_of


class Word(Text):
    """The name of a model or a tool. It may reach a program's arguments, so it is no flag."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(max_length=200, **kwargs)

    def to_internal_value(self, data: Any) -> str:
        word = super().to_internal_value(data)
        if word.startswith("-") or not word.isprintable():
            raise serializers.ValidationError(f"{quote(word)} is not a name.")
        return word


def check_run_options(wakeup: Wakeup, responders: list[Seat]) -> None:
    for agent in Agent.objects.filter(pk__in=[seat.id for seat in responders]):
        if (wakeup.timeout_seconds or 0) > agent.timeout_seconds:
            detail = (
                f"The time-out can't be above that of {agent}, {agent.timeout_seconds} seconds."
            )
            raise Invalid(detail, "timeout_seconds")
        if wakeup.model and _takes_an_alias(agent, wakeup):
            with about("model"):
                wakeup.model = find_alias(wakeup.model).name
        if wakeup.allowed_tools is not None:
            with about("allowed_tools"):
                _check_tools(agent, wakeup.allowed_tools)


def _takes_an_alias(agent: Agent, wakeup: Wakeup) -> bool:
    if agent.runner in (Agent.Runner.CLAUDE, Agent.Runner.CODEX):
        return False  # They have names of their own for models.
    return agent.runner == Agent.Runner.MODEL or policy_of(wakeup).needs_an_alias


def _check_tools(agent: Agent, names: list[str]) -> None:
    if agent.runner == Agent.Runner.CODEX:
        raise Invalid(f"{NO_TOOL_LIST} Leave allowed_tools out.")
    if agent.runner == Agent.Runner.CLAUDE and (rules := [n for n in names if "(" in n]):
        raise Invalid(
            f"Name whole tools. A rule like {quote(rules[0])} is for its operator to set."
        )
    if agent.runner == Agent.Runner.MODEL:
        its_own = [tool.name for tool in TOOLS.values() if tool.group in agent.tool_groups]
        if unknown := [quote(n) for n in names if n.removeprefix(f"{MCP_PREFIX}__") not in its_own]:
            raise Invalid(f"{agent} has no tool {listed(unknown, 'or')}. It has {listed(its_own)}.")
