"""A client for the chat completions of an OpenAI-compatible endpoint."""

import asyncio
import json
import os
import re
from dataclasses import dataclass
from typing import Any

from wakeful.errors import quote
from wakeful.runners.http import CallFailed, Response, error_in, fetch, is_passing, retry_after
from wakeful.runners.outcomes import Failed, TooMuchOutput, Unreachable, Usage

ASK_SECONDS = 30

THOUGHTS = ("thinking", "reasoning")
TAG = r"(?:\w{1,10}:)?(?:think|thinking|thought|reasoning)"
THINKING_STARTS = re.compile(rf"[<\[◁]{TAG}[>\]▷]|<\|channel\|>analysis", re.IGNORECASE)
THINKING_ENDS = re.compile(
    rf"(?:[<\[◁]/{TAG}[>\]▷]|<\|channel\|>final<\|message\|>)\s*", re.IGNORECASE
)


class NoAnswer(Exception):
    """The model gave no usable answer to `Endpoint.ask`."""


@dataclass(frozen=True)
class Completion:
    """One response from a model: a reply, or a request for tool calls."""

    text: str
    tool_calls: list[dict[str, Any]]
    input_tokens: int | None
    output_tokens: int | None
    message: dict[str, Any]
    """The message as received. Some endpoints need their own fields back, such as the reasoning."""
    finish_reason: str | None


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key_variable: str = ""
    input_price: float | None = None
    output_price: float | None = None

    async def complete(
        self, is_alone: bool = False, **request: Any
    ) -> Completion | Failed | Unreachable:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_variable and not key:
            return Failed(f"{self.key_variable}, which holds its model's key, is not set.")
        base, mark, query = self.url.partition("?")
        address = f"{base.rstrip('/')}/chat/completions{mark}{query}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        request = {"model": self.model, **request}
        try:
            response = await fetch(
                "POST", address, is_alone=is_alone, json=request, headers=headers
            )
        except CallFailed:
            return Unreachable("Its model's endpoint could not be reached.")
        except TooMuchOutput:
            return Failed("Its model's endpoint sent a response that is too large.")
        except ValueError:
            return Failed("Its model's endpoint and its key can't be used together as they are.")
        text = response.body.decode(errors="replace")
        try:
            body = json.loads(text)
        except (ValueError, RecursionError):
            body = text
        if not response.is_success or (isinstance(body, dict) and body.get("error")):
            return _refusal(response, body, key)
        try:
            return _completion(body)
        except (AttributeError, LookupError, TypeError):
            return Failed("Its model's endpoint did not answer with a chat completion.")

    def usage(self, completions: list[Completion]) -> Usage:
        if all(each.input_tokens is None for each in completions):
            return Usage()
        read = sum(each.input_tokens or 0 for each in completions)
        written = sum(each.output_tokens or 0 for each in completions)
        return Usage.reported(None, read, written).priced(self.input_price, self.output_price)

    def ask(self, task: str, question: str, properties: dict[str, Any]) -> dict[str, Any]:
        """Ask the model for one JSON object with these properties. The caller must validate it.

        The schema goes only in the prompt: each `response_format` fails on some common endpoint.
        """
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        form = f"Answer with one JSON object alone, which fits this schema: {json.dumps(schema)}"
        messages = [
            {"role": "system", "content": f"{task}\n{form}"},
            {"role": "user", "content": question},
        ]
        answer = asyncio.run(self._complete_in_time(messages))
        if not isinstance(answer, Completion):
            raise NoAnswer(answer.error)
        text = answer.text  # Models put a code fence or a sentence around the object.
        try:
            return dict(json.loads(text[text.index("{") : text.rindex("}") + 1]))
        except (ValueError, RecursionError):
            raise NoAnswer("Its answer was not a JSON object.") from None

    async def _complete_in_time(
        self, messages: list[dict[str, str]]
    ) -> Completion | Failed | Unreachable:
        try:
            async with asyncio.timeout(ASK_SECONDS):
                return await self.complete(is_alone=True, messages=messages)
        except TimeoutError:
            return Failed(f"It gave no answer in {ASK_SECONDS} seconds.")


def _refusal(response: Response, body: Any, key: str) -> Failed | Unreachable:
    said, code = error_in(body)
    said = said.replace(key, "[key]") if key else said
    status, what = response.status, f"answered {response.status}"
    if response.is_success:  # A gateway that has already sent 200 puts the real status in the body.
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
        what = "reported an error"
    error, said = f"Its model's endpoint {what}", said and quote(said, 300)
    if is_passing(status) and code != "insufficient_quota":
        return Unreachable(f"{error}.", retry_after(response.headers), said and f"It said: {said}")
    return Failed(f"{error}: {said}" if said else f"{error}.")


def _completion(body: Any) -> Completion:
    choice, counts = body["choices"][0], body.get("usage") or {}
    message = choice["message"]
    calls = [
        call | {"id": call.get("id") or f"call_{n}", "type": "function"}
        for n, call in enumerate(message.get("tool_calls") or [])
        if call["function"]["name"] is not None
    ]
    usage = Usage.reported(None, counts.get("prompt_tokens"), counts.get("completion_tokens"))
    text = _without_thinking(_text_of(message.get("content") or message.get("refusal") or ""))
    # The message is sent back in the next request, where nulls are not allowed.
    given = {"content": ""} | {name: value for name, value in message.items() if value is not None}
    reason = str(choice.get("finish_reason"))
    return Completion(text, calls, usage.input_tokens, usage.output_tokens, given, reason)


def _text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    parts = ({"text": part} if isinstance(part, str) else part for part in content)
    return "".join(part.get("text") or "" for part in parts if part.get("type") not in THOUGHTS)


def _without_thinking(text: str) -> str:
    """Strip the reasoning from the start of a model's text.

    Some chat templates open the tag themselves, so the text may have only the closing tag.
    """
    text, position = text.strip(), 0
    while opening := THINKING_STARTS.match(text, position):
        if not (ending := THINKING_ENDS.search(text, opening.end())):
            return ""
        position = ending.end()
    if not position and (ending := THINKING_ENDS.search(text)):
        before, after = text[: ending.start()], text[ending.start() + len(ending[0].rstrip()) :]
        # Keep an answer that only mentions the tag: in code, after an opening tag, or mid-sentence.
        is_mentioned = before.count("`") % 2 or THINKING_STARTS.search(before)
        if not (is_mentioned or (before.endswith(" ") and re.match(r" [a-z]|[.,]", after))):
            position = ending.end()
    return text[position:].strip()
