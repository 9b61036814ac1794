from wakeful.wakeups.models.bookkeeping import (
    AppliedTable,
    IdempotencyKey,
    LeaderEnding,
    PendingCount,
    Spending,
)
from wakeful.wakeups.models.firing import Change, Firing
from wakeful.wakeups.models.heartbeat import Downtime, Heartbeat, Role
from wakeful.wakeups.models.options import AfterResult, Overlap, Precheck, QuietMode
from wakeful.wakeups.models.progress import Changed, Edit, Finding, Heard, Progress, Proposal
from wakeful.wakeups.models.states import (
    ACTIVE,
    AGENTS,
    ALL,
    ANY_ACTIVE,
    HELD_WHILE,
    LIFTED_BY,
    Cause,
    Ending,
    Hold,
    Pause,
    Status,
)
from wakeful.wakeups.models.wakeup import BrokenRule, Wakeup, WakeupQuerySet

__all__ = [
    "ACTIVE",
    "AGENTS",
    "ALL",
    "ANY_ACTIVE",
    "HELD_WHILE",
    "LIFTED_BY",
    "AfterResult",
    "AppliedTable",
    "BrokenRule",
    "Cause",
    "Change",
    "Changed",
    "Downtime",
    "Edit",
    "Ending",
    "Finding",
    "Firing",
    "Heard",
    "Heartbeat",
    "Hold",
    "IdempotencyKey",
    "LeaderEnding",
    "Overlap",
    "Pause",
    "PendingCount",
    "Precheck",
    "Progress",
    "Proposal",
    "QuietMode",
    "Role",
    "Spending",
    "Status",
    "Wakeup",
    "WakeupQuerySet",
]
