"""An agent behind a URL."""

import base64
import json
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

import aiohttp
import orjson
from standardwebhooks import Webhook

from wakeful.errors import quote
from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.http import (
    BUSY_STATUSES,
    proxy_for,
    read_text,
    retry_after,
    shared_session,
)
from wakeful.runners.outcomes import (
    LARGEST_OUTPUT,
    Deferred,
    Failed,
    Lost,
    Outcome,
    Reply,
    Unreachable,
    Usage,
)

NEVER_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)
LOOP_WORDS = {"done", "again_in_seconds"}
EXPECTED = 'Send {"reply": "…"} or plain text.'


@dataclass
class WebhookRunner(Runner):
    name, label, set_up_with = "webhook", "Webhook", "webhook_url"
    reports_cost = "if it likes"

    url: str
    secret: str = field(repr=False)

    async def run(self, brief: Brief) -> Outcome:
        # These may hold a number that is too large for orjson.
        exact = {"event": brief.event, "data": brief.data}
        written = {n: orjson.Fragment(json.dumps(v)) for n, v in exact.items() if v is not None}
        body = orjson.dumps(brief.as_json() | written).decode()
        headers = self._signed_headers(brief.id, body)
        try:
            async with shared_session().post(
                self.url,
                data=body,
                headers=headers,
                proxy=proxy_for(self.url),
                allow_redirects=False,
            ) as response:
                return await _outcome(response)
        except NEVER_CONNECTED as error:
            return Unreachable(f"Its webhook could not be reached ({type(error).__name__}).")
        except aiohttp.ClientError as error:
            return Lost(f"The connection to its webhook broke ({type(error).__name__}).")

    def _signed_headers(self, id: str, body: str) -> dict[str, str]:
        now = datetime.now(UTC)
        return {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.secret).sign(id, now, body),
        }


def new_secret() -> str:
    """In the form that Standard Webhooks gives it."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


async def _outcome(response: aiohttp.ClientResponse) -> Outcome:
    status = response.status
    if status in BUSY_STATUSES:
        return Unreachable(f"Its webhook answered {status}.", retry_after(response.headers))
    if status == 202:
        return Deferred()
    content_type = response.headers.get("content-type", "")
    text = await read_text(response.content.iter_any(), content_type, LARGEST_OUTPUT)
    if not 200 <= status < 300:
        return Failed(f"Its webhook answered {status}: {quote(text.strip(), 300)}")
    return read_answer(text, content_type)


def read_answer(text: str, content_type: str) -> Reply | Failed:
    """JSON with a `reply`, whatever it is labelled; otherwise plain text, unless labelled JSON."""
    try:
        answer = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        answer = None
    is_json = "json" in content_type.lower()
    if isinstance(answer, dict) and answer.get("error") and (is_json or "reply" in answer):
        return Failed(f"It reported: {quote(answer['error'], 300)}", usage=_usage(answer))
    if isinstance(answer, dict) and ("reply" in answer or (is_json and LOOP_WORDS & answer.keys())):
        return _reply(answer)
    if not is_json or not text.strip():
        return Reply(text)
    if isinstance(answer, str):
        return Reply(answer)
    return Failed(f"Its answer {quote(text)} is not a reply. {EXPECTED}")


def _reply(answer: dict[str, object]) -> Reply | Failed:
    reply = "" if answer.get("reply") is None else answer["reply"]
    if not isinstance(reply, str):
        return Failed(f"Its reply {quote(reply)} is not a string. {EXPECTED}", usage=_usage(answer))
    return Reply(reply, usage=_usage(answer)).saying(
        answer.get("done"), answer.get("again_in_seconds")
    )


def _usage(answer: dict[str, object]) -> Usage:
    return Usage.reported(answer.get("cost_usd"))
