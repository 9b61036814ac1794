"""The words for where a wake-up stands. Codes are stored, and sentences are made when shown."""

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
"""A wake-up with one of these may yet fire, so it counts towards caps and can be cancelled."""

ALL, ANY_ACTIVE = "all", "active"
"""When listing, these stand for every status, and for those in ACTIVE."""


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
"""A change to who answers a wake-up, or to one of those agents."""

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
"""Each completes "Wake-ups are held while …". They are also the labels of a metric."""


class Pause(StrEnum):
    """Why a wake-up is paused."""

    BY_HAND = "by_hand"
    BY_USER = "by_user"
    """A product's user has paused it, and so may resume it even if it is locked."""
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
    """It ends only a proposed edit."""
    REPLIED = "replied"
    MEMBER_LEFT = "member_left"
    DISSOLVED = "dissolved"
    NOT_DONE = "not_done"
    """A loop has reached its bound."""
    ORPHANED = "orphaned"
    """The wake-up that it follows has ended."""
    SKIPPED = "skipped"
    """Someone skipped its last time."""
    NOT_POSTED = "not_posted"
    """Its only time was missed, or a guard or a gate stopped it."""
    UNDELIVERABLE = "undeliverable"
    """Posting failed too often. This is the one ending that `resume` undoes."""
    BROKEN_RULE = "broken_rule"
    RUN_FAILED = "run_failed"
    RUN_CANCELLED = "run_cancelled"
    OTHER = "other"
    """It ended under 0.1.0, which stored only a sentence."""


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
    Ending.NOT_DONE: "It reached its bound after {}, and was never said to be done.",
    Ending.DISSOLVED: "Its conversation has ended.",
}


def reason_for(code: str, detail: str) -> str:
    """A code that has no sentence of its own has an error as its detail, which says it all."""
    return REASONS.get(code, "{}").format(detail)
