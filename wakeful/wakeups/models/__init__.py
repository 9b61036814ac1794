from wakeful.wakeups.models.change import Change
from wakeful.wakeups.models.firing import Firing
from wakeful.wakeups.models.heartbeat import Heartbeat
from wakeful.wakeups.models.idempotency import IdempotencyKey
from wakeful.wakeups.models.wakeup import ACTIVE, ALL, BrokenRule, Status, Wakeup, WakeupQuerySet

__all__ = [
    "ACTIVE",
    "ALL",
    "BrokenRule",
    "Change",
    "Firing",
    "Heartbeat",
    "IdempotencyKey",
    "Status",
    "Wakeup",
    "WakeupQuerySet",
]
