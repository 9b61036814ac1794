from wakeful.wakeups.models.change import Change
from wakeful.wakeups.models.firing import Firing
from wakeful.wakeups.models.heartbeat import Heartbeat
from wakeful.wakeups.models.idempotency import IdempotencyKey
from wakeful.wakeups.models.options import Overlap, QuietMode
from wakeful.wakeups.models.precheck import Precheck
from wakeful.wakeups.models.progress import ACTIVE, ALL, Cause, Status
from wakeful.wakeups.models.spending import Spending
from wakeful.wakeups.models.wakeup import BrokenRule, Wakeup, WakeupQuerySet

__all__ = [
    "ACTIVE",
    "ALL",
    "BrokenRule",
    "Cause",
    "Change",
    "Firing",
    "Heartbeat",
    "IdempotencyKey",
    "Overlap",
    "Precheck",
    "QuietMode",
    "Spending",
    "Status",
    "Wakeup",
    "WakeupQuerySet",
]
