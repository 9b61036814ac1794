"""A product on pydantic-ai, whose assistant reminds each user. Its worker pulls.

Each line of input is `USER TEXT`. Each line of output is `USER: TEXT`.
It needs WAKEFUL_URL, the agent's key in WAKEFUL_TOKEN, and OPENAI_API_KEY.
"""

import asyncio
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

from wakeful_client import AsyncWakeful, Run

wakeful = AsyncWakeful()
assistant = Agent("openai-chat:gpt-5-mini", instructions="Be brief. You can set reminders.")


async def answer(user: str, text: str, token: str) -> str:
    tools = MCPToolset(wakeful.mcp_url, headers={"Authorization": f"Bearer {token}"})
    reply = (await assistant.run(text, toolsets=[tools])).output
    print(f"{user}: {reply}", flush=True)  # Here a real product sends it to the user.
    return reply


async def wake(run: Run) -> str:
    return await answer(run["conversation_key"], f"This is due: {run['message']}", run["token"])


async def chat() -> None:
    while line := await asyncio.to_thread(sys.stdin.readline):
        user, _, text = line.strip().partition(" ")
        await answer(user, text, (await wakeful.token(user))["token"])


async def main() -> None:
    await asyncio.gather(chat(), wakeful.work(wake))


asyncio.run(main())
