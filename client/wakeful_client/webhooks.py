"""Verify the signed requests that Wakeful sends to a webhook agent."""

from collections.abc import Mapping
from typing import cast

from standardwebhooks import Webhook, WebhookVerificationError

from wakeful_client.shapes import Run


class BadSignature(Exception):
    """The request is not from Wakeful, or is over five minutes old. Answer it with 401."""


def verify_webhook(secret: str, body: bytes, headers: Mapping[str, str]) -> Run:
    """Verify a webhook's signature, and return its run. `body` must be the raw request bytes."""
    webhook = Webhook(secret)
    try:
        return cast(Run, webhook.verify(body, dict(headers)))
    except (WebhookVerificationError, ValueError) as error:
        raise BadSignature(str(error)) from None
