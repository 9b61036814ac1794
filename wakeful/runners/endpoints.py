"""A model behind an OpenAI-compatible address."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

import httpx2

from wakeful.runners.outcomes import Completion, Failed, Unreachable, Usage

ASK_SECONDS = 30


class NoAnswer(Exception):
    """A model was asked a question, and gave nothing that can be used."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key_variable: str = ""
    input_price: float | None = None
    output_price: float | None = None

    async def complete(
        self, client: httpx2.AsyncClient, **request: Any
    ) -> Completion | Failed | Unreachable:
        # The SDK takes most of a second to load, which no command should pay for nothing.
        from wakeful.runners.openai_sdk import complete  # noqa: PLC0415

        return await complete(client, self.url, self.key_variable, {"model": self.model, **request})

    def usage(self, completions: list[Completion]) -> Usage:
        if all(each.input_tokens is None for each in completions):
            return Usage()
        read = sum(each.input_tokens or 0 for each in completions)
        written = sum(each.output_tokens or 0 for each in completions)
        return Usage.reported(None, read, written).priced(self.input_price, self.output_price)

    def ask(self, task: str, question: str, properties: dict[str, Any]) -> dict[str, Any]:
        """One JSON object. Not every server enforces the schema, so check what is in it."""
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        form = {
            "name": "answer",
            "strict": True,
            "schema": schema | {"additionalProperties": False},
        }
        messages = [
            {"role": "system", "content": f"{task}\nAnswer with JSON alone: {json.dumps(schema)}"},
            {"role": "user", "content": question},
        ]
        response_format = {"type": "json_schema", "json_schema": form}
        answer = asyncio.run(self._briefly(messages=messages, response_format=response_format))
        if not isinstance(answer, Completion):
            raise NoAnswer(answer.error)
        try:
            return dict(json.loads(re.sub(r"^```\w*|```$", "", answer.text.strip())))
        except (ValueError, TypeError, RecursionError):
            raise NoAnswer("Its answer was not a JSON object.") from None

    async def _briefly(self, **request: Any) -> Completion | Failed | Unreachable:
        try:
            async with asyncio.timeout(ASK_SECONDS), httpx2.AsyncClient(timeout=None) as client:
                return await self.complete(client, **request)
        except TimeoutError:
            return Failed(f"It gave no answer in {ASK_SECONDS} seconds.")
