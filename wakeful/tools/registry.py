"""Which tools there are, and who has them."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Values
from wakeful.auth.callers import Caller
from wakeful.runners.mcp_config import MCP_PREFIX
from wakeful.tools.arguments import schema_of

Result = dict[str, Any]
Body = Callable[[Caller, Values], Result]


@dataclass(frozen=True)
class Tool:
    name: str
    group: ToolGroup
    description: str
    arguments: type[Input]
    body: Body
    read_only: bool
    described: tuple[str, ...] | None
    """Set if its other arguments are described by the tool that creates what it edits."""

    @property
    def schema(self) -> dict[str, Any]:
        return schema_of(self.arguments, self.described)


TOOLS: dict[str, Tool] = {}


def tool(
    group: ToolGroup,
    arguments: type[Input],
    *,
    read_only: bool = False,
    described: tuple[str, ...] | None = None,
) -> Callable[[Body], Body]:
    """Declares a tool. Its function's name and docstring are what a model reads."""

    def declare(body: Body) -> Body:
        description = " ".join((inspect.getdoc(body) or "").split())
        TOOLS[body.__name__] = Tool(
            body.__name__, group, description, arguments, body, read_only, described
        )
        return body

    return declare


def tools_of(caller: Caller) -> list[Tool]:
    return [each for each in TOOLS.values() if caller.has(each.group) and is_allowed(caller, each)]


def is_allowed(caller: Caller, tool: Tool) -> bool:
    """Whether the `allowed_tools` of the caller's execution, if it has any, name this one."""
    return caller.allowed_tools is None or _covers(caller.allowed_tools, tool.name)


def narrowed(tools: list[str] | None, limit: list[str] | None) -> list[str] | None:
    """The tools that both lists allow, where None allows all."""
    if tools is None or limit is None:
        return limit if tools is None else tools
    both = [n for n in tools if _covers(limit, n)] + [n for n in limit if _covers(tools, n)]
    first_spellings: dict[str, str] = {}
    for name in both:
        first_spellings.setdefault(name.removeprefix(f"{MCP_PREFIX}__"), name)
    return list(first_spellings.values())


def _covers(allowed: list[str], name: str) -> bool:
    """Wakeful's own tools have a short and a long name, and its prefix stands for them all."""
    bare = name.removeprefix(f"{MCP_PREFIX}__")
    spellings = {bare, MCP_PREFIX, f"{MCP_PREFIX}__{bare}"} if bare in TOOLS else {name}
    return not spellings.isdisjoint(allowed)
