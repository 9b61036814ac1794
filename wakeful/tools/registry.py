"""Which tools there are, and who has them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Values
from wakeful.conversations.callers import Caller
from wakeful.tools.arguments import schema_of

Result = dict[str, Any]
Body = Callable[[Caller, Values], Result]

MCP_PREFIX = "mcp__wakeful"
"""Clients put this before a tool's name, and so do the agents that use them."""


@dataclass(frozen=True)
class Tool:
    name: str
    group: ToolGroup
    description: str
    arguments: type[Input]
    body: Body
    read_only: bool

    @property
    def schema(self) -> dict[str, Any]:
        return schema_of(self.arguments)


TOOLS: dict[str, Tool] = {}


def tool(
    group: ToolGroup, arguments: type[Input], *, read_only: bool = False
) -> Callable[[Body], Body]:
    """Declares a tool. Its function's name and docstring are what a model reads."""

    def declare(body: Body) -> Body:
        description = " ".join((inspect.getdoc(body) or "").split())
        TOOLS[body.__name__] = Tool(body.__name__, group, description, arguments, body, read_only)
        return body

    return declare


def tools_of(caller: Caller) -> list[Tool]:
    return [each for each in TOOLS.values() if caller.has(each.group) and is_allowed(caller, each)]


def is_allowed(caller: Caller, tool: Tool) -> bool:
    """Whether the `allowed_tools` of the caller's execution, if it has any, name this one."""
    allowed = caller.execution.allowed_tools if caller.execution else None
    spellings = {tool.name, MCP_PREFIX, f"{MCP_PREFIX}__{tool.name}"}
    return allowed is None or not spellings.isdisjoint(allowed)
