"""A stdio MCP server that relays to Wakeful's /mcp, for a program that can't be given a URL."""

import os
import sys

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server

TOKEN_VARIABLE = "WAKEFUL_RUN_TOKEN"
"""This is not WAKEFUL_TOKEN, because the user's own MCP entry may set that to a permanent key."""


async def relay(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    direct = httpx2.AsyncHTTPTransport()  # The run's token must not go through a proxy.
    async with (
        stdio_server() as (requests, answers),
        httpx2.AsyncClient(headers=headers, timeout=None, transport=direct) as client,
        streamable_http_client(url, http_client=client) as (from_server, to_server),
        anyio.create_task_group() as tasks,
        answers,
    ):

        async def carry_answers() -> None:
            async for message in from_server:
                if not isinstance(message, Exception):
                    await answers.send(message)

        tasks.start_soon(carry_answers)
        async for message in requests:
            if not isinstance(message, Exception):
                await to_server.send(message)
        tasks.cancel_scope.cancel()


if __name__ == "__main__":
    anyio.run(relay, sys.argv[1], os.environ[TOKEN_VARIABLE])
