import asyncio
import os
from typing import Annotated, Any

import typer
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from project.management.base import as_command, single_command
from wakeful.accounts.principals import find_principal
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.auth.tokens import identify
from wakeful.errors import Refusal
from wakeful.tools.mcp_server import mcp_server
from wakeful.workspace.setup import open_workspace

app = single_command()
Command = as_command(app)


@app.command()
def mcp(
    principal: Annotated[
        str | None, typer.Option(help="Act as this one. By default, as the key in WAKEFUL_TOKEN.")
    ] = None,
) -> None:
    """Serve the tools over standard input and output, for a client that starts a program."""
    if not (principal or os.environ.get("WAKEFUL_TOKEN")):
        raise Refusal("Say who is calling: pass --principal NAME, or put a key in WAKEFUL_TOKEN.")

    def caller(context: object = None) -> Caller:
        """Looked up at each call, since grants change and keys are revoked."""
        if principal:
            return Caller(find_principal(principal))
        return identify(os.environ["WAKEFUL_TOKEN"].strip())

    open_workspace()
    caller()
    asyncio.run(_serve(mcp_server(caller)))


async def _serve(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
