"""A client for Wakeful, the alarm clock for AI agents."""

from wakeful_client.clients import AsyncWakeful, Wakeful
from wakeful_client.shapes import (
    BatchResult,
    Lease,
    NewReminder,
    Reminder,
    Result,
    Run,
    Token,
    Wakeup,
)
from wakeful_client.transport import WakefulError
from wakeful_client.webhooks import BadSignature, verify_webhook

__all__ = [
    "AsyncWakeful",
    "BadSignature",
    "BatchResult",
    "Lease",
    "NewReminder",
    "Reminder",
    "Result",
    "Run",
    "Token",
    "Wakeful",
    "WakefulError",
    "Wakeup",
    "verify_webhook",
]
