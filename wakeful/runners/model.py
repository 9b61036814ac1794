"""An agent that is a model, its instructions, and Wakeful's tools."""

import asyncio
import json
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, Protocol

from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.endpoints import Endpoint
from wakeful.runners.http import shared_client
from wakeful.runners.outcomes import Completion, Failed, Outcome, Reply, Unreachable

MOST_ROUNDS = 8
MOST_CALLS_A_ROUND = 10


class Toolbox(Protocol):
    def functions(self) -> list[dict[str, Any]]:
        """The name, description and parameters of each tool."""

    async def call(self, name: str, arguments: object) -> dict[str, Any]:
        """The result or the refusal, for the model to read."""


@dataclass(frozen=True)
class ModelRunner(Runner):
    endpoint: Endpoint
    toolbox: Toolbox

    async def run(self, brief: Brief) -> Outcome:
        messages = _opening(brief)
        completions: list[Completion] = []
        tools = [{"type": "function", "function": each} for each in self.toolbox.functions()]
        offer = {"tools": tools} if tools else {}
        ask = partial(self.endpoint.complete, shared_client(), messages=messages, **offer)
        for _ in range(MOST_ROUNDS):
            answer = await ask()
            while completions and isinstance(answer, Unreachable):
                # To begin again would call its tools again. Its time-out ends the waiting.
                await asyncio.sleep(max(answer.retry_after, 1))
                answer = await ask()
            if isinstance(answer, Unreachable):
                return answer
            if isinstance(answer, Failed):
                return Failed(answer.error, self.endpoint.usage(completions))
            completions.append(answer)
            if not answer.tool_calls:
                return Reply(answer.text, self.endpoint.usage(completions))
            messages.extend(await self._use_tools(answer))
        error = f"It was still calling tools after {MOST_ROUNDS} rounds."
        return Failed(error, self.endpoint.usage(completions))

    async def _use_tools(self, answer: Completion) -> list[dict[str, Any]]:
        calls = answer.tool_calls[:MOST_CALLS_A_ROUND]
        messages = [{"role": "assistant", "content": answer.text, "tool_calls": calls}]
        for call in calls:
            result = await self.toolbox.call(**call["function"])
            content = json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
        return messages


def _opening(brief: Brief) -> list[dict[str, Any]]:
    turns = [
        ("assistant", said["text"])
        if said["author"] == brief.agent
        else ("user", f"{said['author']} ({said['sent_at']}): {said['text']}")
        for said in brief.history
    ]
    turns.append(("user", f"{brief.author} ({brief.sent_at}): {brief.message}"))
    if turns[0][0] == "assistant":
        turns.insert(0, ("user", "(The conversation so far.)"))
    # Many chat templates insist that the roles take turns, the user first.
    return [
        {"role": "system", "content": f"{brief.guidance()}\n\n{brief.facts()}"},
        *(
            {"role": role, "content": "\n\n".join(text for _, text in said)}
            for role, said in groupby(turns, key=lambda turn: turn[0])
        ),
    ]
