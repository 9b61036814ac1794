"""One chat completion through the `openai` SDK, with its errors as outcomes."""

import os
from typing import Any

import httpx2
import openai

from wakeful.errors import quote
from wakeful.runners.http import BUSY_STATUSES, retry_after
from wakeful.runners.outcomes import Completion, Failed, Unreachable, Usage


async def complete(
    client: httpx2.AsyncClient, url: str, key_variable: str, request: dict[str, Any]
) -> Completion | Failed | Unreachable:
    # Given no key at all, the SDK would send OPENAI_API_KEY to this endpoint.
    key = os.environ.get(key_variable, "").strip() if key_variable else "none"
    if not key:
        return Failed(f"{key_variable}, which holds its model's key, is not set.")
    sdk = openai.AsyncOpenAI(
        base_url=url,
        api_key=key,
        http_client=client,
        max_retries=0,
        timeout=client.timeout,
    )
    try:
        return _read(await sdk.chat.completions.create(**request))
    except openai.APIConnectionError:
        return Unreachable("Its model's endpoint could not be reached.")
    except openai.APIStatusError as error:
        said = error.response.text.replace(key, "[key]") if key_variable else error.body
        if error.status_code in BUSY_STATUSES and error.code != "insufficient_quota":
            text = f"Its model's endpoint answered {error.status_code}."
            return Unreachable(text, retry_after(error.response.headers))
        return Failed(f"Its model's endpoint answered {error.status_code}: {quote(said, 300)}")
    except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
        return Failed("Its model's endpoint answered with something that is no chat completion.")


def _read(response: Any) -> Completion:
    message = response.choices[0].message
    calls = [
        {
            "id": call.id or f"call_{n}",
            "type": "function",
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for n, call in enumerate(message.tool_calls or [])
    ]
    counts = (getattr(response.usage, n, None) for n in ("prompt_tokens", "completion_tokens"))
    usage = Usage.reported(None, *counts)
    text = (message.content or message.refusal or "").strip()
    return Completion(text, calls, usage.input_tokens, usage.output_tokens)
