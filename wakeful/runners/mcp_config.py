import sys
from typing import Any

MCP_PREFIX = "mcp__wakeful"
"""Clients put this before a tool's name, and so do the agents that use them."""
SESSION_ARGUMENT = "_session"
"""The plugin of a program that sends no `_meta` adds this to each call."""


def mcp_config(url: str, bearer: str) -> dict[str, Any]:
    """Wakeful as a server, in the form that most MCP clients read."""
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {bearer}"}}
    return {"mcpServers": {"wakeful": server}}


def relay_to(url: str) -> dict[str, Any]:
    """Wakeful as a program to start, for a client that can't be given an address."""
    arguments = ["-I", "-m", "wakeful.runners.coding.relay", f"{url}/mcp"]
    return {"command": sys.executable, "args": arguments}


def spellings_of(tool: str) -> set[str]:
    """Each of Wakeful's tools has a short and a long name, and the prefix stands for them all."""
    return {tool, f"{MCP_PREFIX}__{tool}", MCP_PREFIX}
