from wakeful.wakeups.models.firing import Firing
from wakeful.wakeups.models.heartbeat import Heartbeat
from wakeful.wakeups.models.idempotency import IdempotencyKey
from wakeful.wakeups.models.wakeup import ACTIVE, BrokenRule, Status, Wakeup, WakeupQuerySet

__all__ = [
    "ACTIVE",
    "BrokenRule",
    "Firing",
    "Heartbeat",
    "IdempotencyKey",
    "Status",
    "Wakeup",
    "WakeupQuerySet",
]
