"""The runner of an agent that is a webhook: it posts the signed brief to a URL."""

import base64
import hmac
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from wakeful.errors import Invalid, quote
from wakeful.runners.answers import read_answer, text_of
from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.http import BUSY_STATUSES, CallFailed, Response, fetch, retry_after
from wakeful.runners.outcomes import Deferred, Failed, Lost, Outcome, Unreachable

CHUNK = 256 * 1024
"""A larger body is sent in slices of this size, so that runs share one copy of a large event."""


@dataclass
class WebhookRunner(Runner):
    name, label, set_up_with = "webhook", "Webhook", "webhook_url"
    reports_cost = "if it likes"

    url: str
    secret: str = field(repr=False)

    async def run(self, brief: Brief) -> Outcome:
        parts = brief.as_json()
        size = sum(map(len, parts))
        body = b"".join(parts) if size <= CHUNK else _in_slices(parts)
        headers = self._signed_headers(brief.id, parts) | {"content-length": str(size)}
        try:
            return _outcome(await fetch("POST", self.url, data=body, headers=headers), brief.loop)
        except CallFailed as error:
            if error.was_never_sent:
                return Unreachable(f"Its webhook could not be reached ({error}).")
            return Lost(f"The connection to its webhook broke ({error}).", is_cut_off=True)

    def _signed_headers(self, id: str, parts: list[bytes]) -> dict[str, str]:
        """Sign the body as Standard Webhooks specifies.

        Its own library is not used, because that would copy the body three times.
        """
        timestamp, key = str(int(time.time())), base64.b64decode(self.secret.removeprefix("whsec_"))
        signature = hmac.new(key, f"{id}.{timestamp}.".encode(), "sha256")
        for part in parts:
            signature.update(part)
        return {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature.digest()).decode()}",
        }


def new_secret() -> str:
    """Generate a signing secret in the Standard Webhooks format."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


async def _in_slices(parts: list[bytes]) -> AsyncIterator[bytes]:
    for part in parts:
        for start in range(0, len(part), CHUNK):
            yield part[start : start + CHUNK]


def _outcome(response: Response, in_loop: bool) -> Outcome:
    (status, headers, body), content_type = response, response.headers.get("content-type", "")
    if status == 202:
        return Deferred()
    try:
        answer = read_answer(body, content_type, in_loop)
    except Invalid as error:
        answer = Failed(error.detail)
    if response.is_success or (isinstance(answer, Failed) and answer.retry_after is not None):
        return answer
    if status in BUSY_STATUSES:
        return Unreachable(f"Its webhook answered {status}.", retry_after(headers))
    said = quote(text_of(body, content_type).strip(), 300)
    return Failed(f"Its webhook answered {status}: {said}", usage=answer.usage)
