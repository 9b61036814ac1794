"""How MCP clients are pointed at Wakeful, and how they name its tools."""

import sys
from typing import Any

MCP_PREFIX = "mcp__wakeful"
"""MCP clients put this prefix before a tool's name, so agents write names that way too."""
SESSION_ARGUMENT = "_session"
"""The argument in which a plugin passes the session id, for a program that sends no `_meta`."""


def mcp_config(url: str, bearer: str) -> dict[str, Any]:
    """Return the entry for Wakeful's HTTP server, in the format that most MCP clients read."""
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {bearer}"}}
    return {"mcpServers": {"wakeful": server}}


def relay_to(url: str) -> dict[str, Any]:
    """Return the entry for the stdio relay, for an MCP client that can't be given a URL."""
    arguments = ["-I", "-m", "wakeful.runners.coding.relay", f"{url}/mcp"]
    return {"command": sys.executable, "args": arguments}


def spellings_of(tool: str) -> set[str]:
    """Return the names that match a tool: short, prefixed, and the bare prefix, which means all."""
    return {tool, f"{MCP_PREFIX}__{tool}", MCP_PREFIX}
