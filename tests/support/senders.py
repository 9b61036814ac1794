"""Deliveries, signed as their senders sign them."""

import hmac
from datetime import UTC, datetime

from standardwebhooks import Webhook


def github(secret, body, type="workflow_run", id="one"):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    named = {"X-GitHub-Event": type, "X-GitHub-Delivery": id}
    return named | {"X-Hub-Signature-256": f"sha256={signature}"}


def gitlab(secret, body, id="one"):
    return {"X-Gitlab-Token": secret, "X-Gitlab-Event": "Pipeline Hook", "Idempotency-Key": id}


def standard(secret, body, id="one"):
    now = datetime.now(UTC)
    signature = Webhook(secret).sign(id, now, body.decode())
    when = {"webhook-timestamp": str(int(now.timestamp()))}
    return when | {"webhook-id": id, "webhook-signature": signature}


def plain(secret, body, id="one"):
    return {"Idempotency-Key": id}
