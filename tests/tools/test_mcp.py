"""Real clients against a real server."""

import asyncio
import json
import os
import subprocess
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from django.db import connection
from mcp.client.streamable_http import streamable_http_client

from project.front_door import AT_ONCE
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL


@asynccontextmanager
async def connected(site, key, headers=None, **options):
    headers = {"Authorization": f"Bearer {key}", **(headers or {})}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        mcp.Client(
            streamable_http_client(f"{site.url}/mcp", http_client=http), **options
        ) as client,
    ):
        yield client


async def set_list_and_cancel(client):
    names = {tool.name for tool in (await client.list_tools()).tools}
    assert "set_reminder" in names
    assert "timer_create" not in names
    made = await client.call_tool("set_reminder", {"message": "PR", "delay_seconds": "7200"})
    id = made.structured_content["reminder"]["id"]
    listed = await client.call_tool("list_reminders", {})
    assert [each["id"] for each in json.loads(listed.content[0].text)["reminders"]] == [id]
    assert not (await client.call_tool("cancel_reminder", {"reminder_id": id})).is_error
    refused = await client.call_tool("set_reminder", {"message": "PR", "dalay_seconds": 60})
    assert refused.is_error
    assert "Did you mean delay_seconds" in refused.content[0].text


def test_python_client_on_both_protocol_versions(site, ops):
    site.serve("--no-worker")

    async def use():
        versions = set()
        for options in ({}, {"mode": "legacy"}):
            async with connected(site, ops.key, **options) as client:
                await set_list_and_cancel(client)
                versions.add(client.protocol_version)
        async with connected(site, ops.key, {"Idempotency-Key": "k"}) as client:
            for _ in range(2):
                await client.call_tool("set_reminder", {"message": "x", "delay_seconds": 60})
        return versions

    assert len(asyncio.run(use())) == 2
    assert len(ops.get("agents/ops/reminders")) == 1
    for headers in ({}, {"Authorization": "Bearer wk_wrong"}):
        assert httpx2.post(f"{site.url}/mcp/", json={}, headers=headers).status_code == 401


def test_python_client_over_standard_input(site, ops):
    env = site.env | {"WAKEFUL_TOKEN": ops.key}
    program = mcp.StdioServerParameters(command=str(WAKEFUL), args=["mcp"], env=env)

    async def use():
        async with mcp.Client(program) as client:
            await set_list_and_cancel(client)

    asyncio.run(use())
    assert ops.get("agents/ops/reminders?status=all")[0]["status"] == "cancelled"


def test_products_user_is_offered_half_as_much(site, owner, bot):
    async def offered(key):
        async with connected(site, key) as client:
            tools = (await client.list_tools()).tools
        return len("".join(each.model_dump_json(exclude_none=True) for each in tools))

    owner.patch("agents/bot", {"builtin_tools": ["scheduler"]}), site.serve()
    users, agents = (asyncio.run(offered(each.key)) for each in (bot.user("a"), bot))
    assert users < 7250 < agents / 2


def test_parallel_calls_keep_their_identities_and_pile_up_no_connections(site, lead, ops):
    site.set(REMINDER_MAX_PENDING=100)
    server = site.serve("--no-worker")

    async def use():
        async with connected(site, lead.key) as one, connected(site, ops.key) as other:
            return await asyncio.gather(
                *(
                    client.call_tool("set_reminder", {"message": name, "delay_seconds": 60})
                    for client, name in [(one, "lead"), (other, "ops")] * 100
                )
            )

    reminders = [result.structured_content["reminder"] for result in asyncio.run(use())]
    assert [(r["agent"], r["message"]) for r in reminders] == [("lead",) * 2, ("ops",) * 2] * 100
    eventually(lambda: connections_of(server) <= AT_ONCE)  # Each thread of the web keeps its own.


def connections_of(server):
    if connection.vendor == "sqlite":
        return sum(file.path.endswith(".sqlite3") for file in server.open_files())
    return sum(
        c.raddr.port == connection.settings_dict["PORT"] for c in server.sockets() if c.raddr
    )


@pytest.mark.skipif("MCP_INSPECTOR" not in os.environ, reason="needs npm's MCP inspector")
def test_npm_inspector(site, ops):
    site.serve("--no-worker")

    def call(tool, *arguments):
        command = [os.environ["MCP_INSPECTOR"], "--cli", f"{site.url}/mcp", "--transport", "http"]
        command += ["--header", f"Authorization: Bearer {ops.key}", "--method", "tools/call"]
        command += ["--tool-name", tool, *(w for a in arguments for w in ("--tool-arg", a))]
        env = os.environ | {"HOME": str(site.folder)}
        return json.loads(subprocess.check_output(command, env=env))["structuredContent"]

    id = call("set_reminder", "message=PR", "delay_seconds=7200")["reminder"]["id"]
    assert [each["id"] for each in call("list_reminders")["reminders"]] == [id]
    assert call("cancel_reminder", f"reminder_id={id}")["reminder"]["status"] == "cancelled"


def test_call_is_answered_though_the_input_has_ended(site, ops):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "pipe", "version": "1"}
    call = {"name": "set_reminder", "arguments": {"message": "x", "delay_seconds": 60}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    text = "".join(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in requests)
    command = [WAKEFUL, "mcp", "--principal", "ops"]
    output = subprocess.check_output(command, input=text, env=site.env, text=True)
    assert json.loads(output.splitlines()[-1])["result"]["structuredContent"]["success"]


def test_numbers_in_data_keep_their_digits_over_both_transports(site, ops):
    call = (
        '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "set_reminder", '
        '"arguments": {"message": "Pay", "delay_seconds": 60, "data": [12345678901234567.89]}}}'
    )
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    lines = f"{hello}\n\nno JSON\n{call}\n".encode()
    command = [WAKEFUL, "mcp", "--principal", "ops"]
    subprocess.run(command, env=site.env, input=lines, capture_output=True, check=True)
    site.serve("--no-worker")
    with site.http(ops.key) as http:
        headers = {"Content-Type": "application/json", "Accept": "application/json"}
        http.post(f"{site.url}/mcp", content=call, headers=headers).raise_for_status()
        assert http.get("reminders").text.count("12345678901234567.89") == 2
