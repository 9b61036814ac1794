"""The same product as on_pydantic_ai.py, on the OpenAI Agents SDK and the sync client."""

import asyncio
import sys
from threading import Thread

from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from openai import APIError, AsyncOpenAI

from wakeful_client import Result, Run, Wakeful

COST_OF_A_RUN = 0.01  # A real product works this out from the tokens. Budgets count it.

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


def wake(run: Run) -> Result:
    due = f"This is due: {run['text']}"
    try:
        reply = asyncio.run(answer(run["conversation_key"], due, run["token"]))
    except APIError as error:  # Wakeful keeps the run, and offers it again for up to a day.
        return {"error": str(error), "retry_after_seconds": 30}
    return {"reply": reply, "cost_usd": COST_OF_A_RUN}


def chat() -> None:
    for line in sys.stdin:
        user, zone, text = line.strip().split(maxsplit=2)
        asyncio.run(answer(user, text, wakeful.token(user, timezone=zone)["token"]))


Thread(target=chat, daemon=True).start()
wakeful.work(wake)
