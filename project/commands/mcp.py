"""`wakeful mcp`. It has a module of its own because the MCP library is slow to import."""

import asyncio
import os
from contextlib import suppress
from functools import cache, partial

import click
from django.db import DatabaseError

from wakeful.auth.callers import Caller
from wakeful.auth.tokens import identify, named_on_the_host
from wakeful.errors import Refusal
from wakeful.members.connections import Connection
from wakeful.members.folders import placed_here
from wakeful.tools.mcp_server import mcp_server, serve_stdio
from wakeful.upkeep.setup import open_workspace


@click.command()
@click.option(
    "--principal", help="The person or agent to act as. By default, the holder of WAKEFUL_TOKEN."
)
def mcp(principal: str | None) -> None:
    """Run an MCP server for Wakeful's tools over standard input and output."""
    if not (principal or os.environ.get("WAKEFUL_TOKEN")):
        raise Refusal("Say who is calling: pass --principal NAME, or put a key in WAKEFUL_TOKEN.")

    open_once = cache(partial(open_workspace, may_create=False))

    def caller(context: object = None) -> Caller:
        """Look the caller up at each call, since grants change and keys are revoked."""
        open_once()
        if principal:
            return named_on_the_host(principal)
        return identify(os.environ["WAKEFUL_TOKEN"].strip())

    if principal and Connection.find(principal):
        # Codex would not start at all if this server did not, so only its tools fail.
        with suppress(DatabaseError, Refusal):
            open_once()
    else:
        caller()
    asyncio.run(serve_stdio(mcp_server(caller, placed_here)))
