"""A model behind an OpenAI-compatible address."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from wakeful.runners.completions import complete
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

    async def complete(self, **request: Any) -> Completion | Failed | Unreachable:
        request = {"model": self.model, **request}
        return await complete(self.url, self.key_variable, request)

    def usage(self, completions: list[Completion]) -> Usage:
        if all(each.input_tokens is None for each in completions):
            return Usage()
        read = sum(each.input_tokens or 0 for each in completions)
        written = sum(each.output_tokens or 0 for each in completions)
        return Usage.reported(None, read, written).priced(self.input_price, self.output_price)

    def ask(self, task: str, question: str, properties: dict[str, Any]) -> dict[str, Any]:
        """Ask for one JSON object, and check what is in it. The schema is only in the prompt,
        since each `response_format` is refused by some common endpoint.
        """
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        form = f"Answer with one JSON object alone, which fits this schema: {json.dumps(schema)}"
        messages = [
            {"role": "system", "content": f"{task}\n{form}"},
            {"role": "user", "content": question},
        ]
        answer = asyncio.run(self._briefly({"model": self.model, "messages": messages}))
        if not isinstance(answer, Completion):
            raise NoAnswer(answer.error)
        text = answer.text  # Models put a code fence or a sentence around the object.
        try:
            return dict(json.loads(text[text.index("{") : text.rindex("}") + 1]))
        except (ValueError, RecursionError):
            raise NoAnswer("Its answer was not a JSON object.") from None

    async def _briefly(self, request: dict[str, Any]) -> Completion | Failed | Unreachable:
        try:
            async with asyncio.timeout(ASK_SECONDS):
                return await complete(self.url, self.key_variable, request, is_alone=True)
        except TimeoutError:
            return Failed(f"It gave no answer in {ASK_SECONDS} seconds.")
