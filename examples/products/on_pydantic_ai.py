"""A product on pydantic-ai, whose assistant reminds each user. Its worker pulls.

Each line of input is `USER ZONE TEXT`, with the zone that their device is in.
Each line of output is `USER: TEXT`.
It needs WAKEFUL_URL, the agent's key in WAKEFUL_TOKEN, and OPENAI_API_KEY.
"""

import asyncio
import sys

from pydantic_ai import Agent, ModelAPIError
from pydantic_ai.mcp import MCPToolset

from wakeful_client import AsyncWakeful, Result, Run

COST_OF_A_RUN = 0.01  # A real product works this out from the tokens. Budgets count it.

wakeful = AsyncWakeful()
assistant = Agent("openai-chat:gpt-5-mini", instructions="Be brief. You can set reminders.")


async def answer(user: str, text: str, token: str) -> str:
    tools = MCPToolset(wakeful.mcp_url, headers={"Authorization": f"Bearer {token}"})
    reply = (await assistant.run(text, toolsets=[tools])).output
    print(f"{user}: {reply}", flush=True)  # Here a real product sends it to the user.
    return reply


async def wake(run: Run) -> Result:
    try:
        reply = await answer(run["conversation_key"], f"This is due: {run['text']}", run["token"])
    except ModelAPIError as error:  # Wakeful keeps the run, and offers it again for up to a day.
        return {"error": str(error), "retry_after_seconds": 30}
    return {"reply": reply, "cost_usd": COST_OF_A_RUN}


async def chat() -> None:
    while line := await asyncio.to_thread(sys.stdin.readline):
        user, zone, text = line.strip().split(maxsplit=2)
        await answer(user, text, (await wakeful.token(user, timezone=zone))["token"])


async def main() -> None:
    await asyncio.gather(chat(), wakeful.work(wake))


asyncio.run(main())
