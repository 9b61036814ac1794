"""The same product as on_pydantic_ai.py, on the OpenAI Agents SDK and the sync client."""

import asyncio
import sys
from threading import Thread

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI

from wakeful_client import Run, Wakeful

set_tracing_disabled(True)
wakeful = Wakeful()


async def answer(user: str, text: str, token: str) -> str:
    access = {"url": wakeful.mcp_url, "headers": {"Authorization": f"Bearer {token}"}}
    async with (
        MCPServerStreamableHttp(access, client_session_timeout_seconds=30) as tools,
        AsyncOpenAI() as openai,
    ):
        model = OpenAIChatCompletionsModel("gpt-5-mini", openai)
        assistant = Agent("Assistant", model=model, mcp_servers=[tools])
        reply = (await Runner.run(assistant, text)).final_output
    print(f"{user}: {reply}", flush=True)  # Here a real product sends it to the user.
    return reply


def wake(run: Run) -> str:
    due = f"This is due: {run['message']}"
    return asyncio.run(answer(run["conversation_key"], due, run["token"]))


def chat() -> None:
    for line in sys.stdin:
        user, _, text = line.strip().partition(" ")
        asyncio.run(answer(user, text, wakeful.token(user)["token"]))


Thread(target=chat, daemon=True).start()
wakeful.work(wake)
