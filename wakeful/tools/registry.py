"""The registry of tools: declaring one, checking who may use it, and calling it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from wakeful.accounts import audit
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Values
from wakeful.auth.callers import Caller
from wakeful.auth.rights import Holder, Right
from wakeful.db import clock
from wakeful.errors import Invalid, NotFound, Refusal, quote
from wakeful.runners.mcp_config import MCP_PREFIX, spellings_of
from wakeful.timing import find_zone
from wakeful.tools.arguments import read_arguments, schema_of
from wakeful.words import in_words, listed

Result = dict[str, Any]
Body = Callable[[Caller, Values], Result]


@dataclass(frozen=True)
class Tool:
    name: str
    group: ToolGroup | None
    """None for a tool that every agent has."""
    description: str
    arguments: type[Input]
    body: Body
    read_only: bool
    described: tuple[str, ...] | None
    """If set, only these arguments are described, since the matching create tool has the rest."""
    holders: tuple[Holder, ...]

    @property
    def right(self) -> Right:
        to, group = f"use {self.name}", self.group or ""
        return Right(to, self.holders, group, tool=self.name, writes=not self.read_only)

    def schema(self, for_a_user: bool = False) -> dict[str, Any]:
        return schema_of(self.arguments, self.described, for_a_user)


TOOLS: dict[str, Tool] = {}


def tool(
    group: ToolGroup | None,
    arguments: type[Input],
    *,
    read_only: bool = False,
    described: tuple[str, ...] | None = None,
    holders: tuple[Holder, ...] = (),
) -> Callable[[Body], Body]:
    """Register a tool. The function's name and docstring are what a model reads."""

    def declare(body: Body) -> Body:
        description = " ".join((inspect.getdoc(body) or "").split())
        TOOLS[body.__name__] = Tool(
            body.__name__, group, description, arguments, body, read_only, described, holders
        )
        return body

    return declare


def tools_of(caller: Caller) -> list[Tool]:
    return [each for each in TOOLS.values() if caller.may(each.right)]


def narrowed(tools: list[str] | None, limit: list[str] | None) -> list[str] | None:
    """Return the tools that both lists allow. None allows all tools."""
    if tools is None or limit is None:
        return limit if tools is None else tools
    both = [n for n in tools if _covers(limit, n)] + [n for n in limit if _covers(tools, n)]
    first_spellings: dict[str, str] = {}
    for name in both:
        first_spellings.setdefault(name.removeprefix(f"{MCP_PREFIX}__"), name)
    return list(first_spellings.values())


def is_within(tools: list[str] | None, limit: list[str] | None) -> bool:
    if tools is None or limit is None:
        return limit is None
    return all(_covers(limit, name) for name in tools)


def _covers(allowed: list[str], name: str) -> bool:
    bare = name.removeprefix(f"{MCP_PREFIX}__")
    spellings = spellings_of(bare) if bare in TOOLS else {name}
    return not spellings.isdisjoint(allowed)


def call_tool(caller: Caller, name: str, arguments: object, key: str | None = None) -> Result:
    """Call a tool, and return its result or refusal. `key` is the default idempotency key."""
    now, zone = clock.now(), find_zone(caller.zone_name)
    try:
        tool = _find(caller, name)
        values = read_arguments(tool.arguments, caller.masked(arguments))
        if key and "idempotency_key" in tool.arguments._declared_fields:
            values.setdefault("idempotency_key", key)
        with audit.coming_by("tool", lambda: caller.principal.pk):
            result = {"success": True, **tool.body(caller.for_tools(), values)}
    except Refusal as refusal:
        if isinstance(refusal, Invalid) and " is now " not in refusal.detail:
            refusal.detail += f" It is now {in_words(now, zone)}."
        result = {"success": False, **refusal.as_json()}
    return result | {"now": now.astimezone(zone).isoformat(timespec="seconds")}


def _find(caller: Caller, name: str) -> Tool:
    name = name.strip().lower().replace("-", "_").removeprefix(f"{MCP_PREFIX}__")
    if name not in TOOLS:
        names = [tool.name for tool in tools_of(caller)]
        choices = get_close_matches(name[:80], names, n=1) or names
        hint = f"Use {listed(choices, 'or')}." if choices else "This run has none."
        raise NotFound(f"There is no tool {quote(name)}. {hint}")
    caller.require(TOOLS[name].right)
    return TOOLS[name]
