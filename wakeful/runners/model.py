"""The runner of an agent that is only a model, with instructions and Wakeful's tools."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, Protocol

from wakeful import exact_json
from wakeful.errors import Invalid, quote
from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.completions import Completion, Endpoint
from wakeful.runners.mcp_config import MCP_PREFIX
from wakeful.runners.outcomes import Failed, Lost, Outcome, Reply, Unreachable
from wakeful.words import listed

MOST_ROUNDS = 8
MOST_CALLS_A_ROUND = 10
LONGEST_BACK_OFF = 60
UNFINISHED = {
    "length": "Its model reached its length limit before it had answered.",
    "content_filter": "Its model's answer was stopped by the endpoint's content filter.",
}


class Toolbox(Protocol):
    def functions(self) -> list[dict[str, Any]]:
        """Return the name, description and parameters of each tool."""

    async def call(self, name: str, arguments: object) -> dict[str, Any]:
        """Call a tool, and return its result or its refusal for the model to read."""


@dataclass
class ModelRunner(Runner):
    name, label, set_up_with = "model", "Model", "model"
    reports_cost, model_names, is_a_model = "as tokens", "aliases", True

    endpoint: Endpoint
    toolbox: Toolbox
    completions: list[Completion] = field(default_factory=list, init=False)
    outage: Unreachable | None = field(default=None, init=False)
    """The latest error, while a run that has begun is waiting for its model to come back."""
    has_asked: bool = field(default=False, init=False)

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        bare = (name.removeprefix(f"{MCP_PREFIX}__") for name in names)
        if unknown := [quote(name) for name in bare if name not in wakeful_tools]:
            its_own = listed(wakeful_tools)
            raise Invalid(f"The agent has no tool {listed(unknown, 'or')}. It has {its_own}.")

    async def run(self, brief: Brief) -> Outcome:
        messages, completions = _first_messages(brief), self.completions
        tools = [{"type": "function", "function": each} for each in self.toolbox.functions()]
        offer: dict[str, Any] = {"tools": tools} if tools else {}
        ask = partial(self.endpoint.complete, messages=messages, **offer)
        for _ in range(MOST_ROUNDS):
            answer, back_off = await ask(), 1
            while completions and isinstance(answer, Unreachable):
                # Retry here, since a new attempt would repeat the tool calls. The run's timeout
                # ends this loop.
                self.outage = answer
                await asyncio.sleep(max(answer.retry_after, back_off))
                answer, back_off = await ask(), min(2 * back_off, LONGEST_BACK_OFF)
            self.outage = None
            if isinstance(answer, Unreachable):
                return answer
            if isinstance(answer, Failed):
                return replace(answer, usage=self.endpoint.usage(completions))
            completions.append(answer)
            if not answer.tool_calls or answer.finish_reason in UNFINISHED:
                return replace(_outcome_of(answer), usage=self.endpoint.usage(completions))
            messages.extend(await self._use_tools(answer))
            if self.has_asked:
                return Reply("", usage=self.endpoint.usage(completions))
        error = f"It was still calling tools after {MOST_ROUNDS} rounds."
        return Failed(error, usage=self.endpoint.usage(completions))

    async def out_of_time(self, brief: Brief) -> Outcome:
        """Report a timeout during the model's outage as Lost, so that the run is retried."""
        outcome = await super().out_of_time(brief)
        if self.outage:
            outcome = Lost(self.outage.error, is_cut_off=True)
        return replace(outcome, usage=self.endpoint.usage(self.completions))

    async def _use_tools(self, answer: Completion) -> list[dict[str, Any]]:
        calls = answer.tool_calls[:MOST_CALLS_A_ROUND]
        messages = [answer.message | {"role": "assistant", "tool_calls": calls}]
        if answer.text:
            self.supervisor.step("message", answer.text)
        for call in calls:
            function = call["function"]
            self.supervisor.step(
                "tool", str(function["name"]), str(function.get("arguments") or "")
            )
            result = await self.toolbox.call(function["name"], function.get("arguments"))
            content = exact_json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
            if not result["success"]:
                self.supervisor.step("output", str(result.get("detail")))
            elif "question" in result:  # Stop here: later calls may depend on the person's answer.
                self.has_asked = True
                break
        return messages


def _outcome_of(answer: Completion) -> Reply | Failed:
    if answer.finish_reason == "length" and answer.text and not answer.tool_calls:
        return Reply(f"{answer.text}\n\n(The answer was cut off at the model's length limit.)")
    if answer.finish_reason in UNFINISHED:
        return Failed(UNFINISHED[answer.finish_reason])
    return Reply(answer.text)


def _first_messages(brief: Brief) -> list[dict[str, Any]]:
    turns = [
        ("assistant", said["text"])
        if said["author"] == brief.agent
        else ("user", f"{said['author']} ({said['sent_at']}): {said['text']}")
        for said in brief.history
    ]
    turns.append(("user", f"{brief.background()}{brief.author} ({brief.sent_at}): {brief.message}"))
    if turns[0][0] == "assistant":
        turns.insert(0, ("user", "(The conversation so far.)"))
    # Many chat templates require the roles to alternate, starting with the user.
    return [
        {"role": "system", "content": f"{brief.guidance()}\n\n{brief.facts()}"},
        *(
            {"role": role, "content": "\n\n".join(text for _, text in said)}
            for role, said in groupby(turns, key=lambda turn: turn[0])
        ),
    ]
