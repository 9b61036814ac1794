"""A wake-up's status, cause, hold, pause and ending codes, and the sentences that show them."""

from enum import StrEnum

from django.db import models


class Status(models.TextChoices):
    AWAITING_APPROVAL = "awaiting_approval"
    PENDING = "pending"
    PAUSED = "paused"
    FIRING = "firing"
    FIRED = "fired"
    CANCELLED = "cancelled"
    FAILED = "failed"


ACTIVE = (Status.AWAITING_APPROVAL, Status.PENDING, Status.PAUSED)
"""An active wake-up may still fire, so it counts towards caps and can be cancelled."""

ALL, ANY_ACTIVE = "all", "active"
"""Values of a list's status filter: every status, and every status in ACTIVE."""


class Cause(models.TextChoices):
    """Where a due time comes from."""

    RULE = "rule"
    EVENT = "event"
    MANUAL = "manual"
    SNOOZE = "snooze"
    NAG = "nag"
    RESUME = "resume"


class Hold(StrEnum):
    """Why a due time is kept waiting."""

    GENERAL_PAUSE = "general_pause"
    AUTONOMY = "autonomy"
    QUIET_HOURS = "quiet_hours"
    BUDGET = "budget"
    BRIDGE_DOWN = "bridge_down"
    UNVERIFIED = "unverified"
    IN_LINE = "in_line"
    LAST_RUN = "last_run"


AGENTS = "agents"
"""The name, in LIFTED_BY, of a change to who answers a wake-up or to one of those agents."""

LIFTED_BY: dict[str, set[str]] = {
    Hold.GENERAL_PAUSE: {Hold.GENERAL_PAUSE},
    Hold.AUTONOMY: {AGENTS},
    Hold.QUIET_HOURS: {"quiet_hours", "quiet_mode", "timezone"},
    Hold.BUDGET: {AGENTS, "daily_budget_usd", "notify_only", "timezone"},
}
"""The changes that can lift a hold early. Any other hold waits until its own time is up."""

HELD_WHILE: dict[str, str] = {
    Hold.GENERAL_PAUSE: "everything is paused",
    Hold.AUTONOMY: "their agent's autonomy is disabled",
    Hold.QUIET_HOURS: "it is their quiet hours",
    Hold.BUDGET: "the daily budget is spent",
    Hold.BRIDGE_DOWN: "the bridge to their room is down",
    Hold.UNVERIFIED: "membership of their room can't be verified",
    Hold.IN_LINE: "earlier ones in their room go first",
    Hold.LAST_RUN: "their last run has not ended",
}
"""Each phrase completes "Wake-ups are held while …". The phrases are also a metric's labels."""


class Pause(StrEnum):
    """Why a wake-up is paused."""

    BY_HAND = "by_hand"
    BY_USER = "by_user"
    """Paused by a product's user, who may therefore resume it even if it is locked."""
    FAILING = "failing"
    AGENT_LEFT = "agent_left"
    AUTHOR_LEFT = "author_left"


class Ending(StrEnum):
    """Why a wake-up ended, unless it simply came to its last time."""

    CANCELLED = "cancelled"
    DONE = "done"
    DENIED = "denied"
    UNDECIDED = "undecided"
    WITHDRAWN = "withdrawn"
    """A proposed edit was withdrawn. The wake-up itself goes on."""
    REPLIED = "replied"
    MEMBER_LEFT = "member_left"
    DISSOLVED = "dissolved"
    NOT_DONE = "not_done"
    """A loop reached `max_runs` or `until` before its agent said that it was done."""
    ORPHANED = "orphaned"
    """The leader, which this wake-up follows by `after`, has ended."""
    SKIPPED = "skipped"
    """Someone skipped the wake-up's last time."""
    NOT_POSTED = "not_posted"
    """The wake-up's only time was missed, or was stopped by a guard or a gate."""
    UNDELIVERABLE = "undeliverable"
    """Posting failed too often. This is the one ending that `resume` undoes."""
    BROKEN_RULE = "broken_rule"
    RUN_FAILED = "run_failed"
    RUN_CANCELLED = "run_cancelled"
    OTHER = "other"
    """The wake-up ended under version 0.1.0, which stored a sentence and no code."""


REASONS: dict[str, str] = {
    Pause.BY_HAND: "Paused by {}",
    Pause.BY_USER: "Paused by {}",
    Pause.AGENT_LEFT: "It mentioned {}, which then left the conversation.",
    Pause.AUTHOR_LEFT: "Its text was last written by {}, who then left the conversation.",
    Ending.CANCELLED: "Cancelled by {}.",
    Ending.DONE: "Marked done by {}.",
    Ending.DENIED: "It was denied by {}",
    Ending.UNDECIDED: "Nobody approved it in time.",
    Ending.WITHDRAWN: "It was withdrawn by {}.",
    Ending.REPLIED: "{} replied first.",
    Ending.MEMBER_LEFT: "It depends on {}, who has left the conversation.",
    Ending.NOT_DONE: "It stopped at its limit, after {}, without being marked done.",
    Ending.DISSOLVED: "Its conversation has ended.",
}


def reason_for(code: str, detail: str) -> str:
    """Return the sentence for a code. A code without one uses its detail, which is an error."""
    return REASONS.get(code, "{}").format(detail)
