"""Calling a tool. Every answer is a JSON object that says whether it succeeded, and the time."""

from difflib import get_close_matches

from wakeful.accounts import audit
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Invalid, NotFound, Refusal, quote
from wakeful.runners.mcp_config import MCP_PREFIX
from wakeful.timing import find_zone
from wakeful.tools.arguments import read_arguments
from wakeful.tools.registry import TOOLS, Result, Tool, tools_of
from wakeful.words import in_words, listed


def call_tool(caller: Caller, name: str, arguments: object, key: str | None = None) -> Result:
    """`key` is the idempotency key where the arguments have none."""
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
