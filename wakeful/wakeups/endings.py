"""Steps for a wake-up that can't go on as planned. Whatever ends by itself says so."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils.text import Truncator

from wakeful.conversations.posting import notice
from wakeful.errors import quote
from wakeful.wakeups.models import BrokenRule, Firing, Status, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steps import Step, ended, firing_of, pending


def named(wakeup: Wakeup) -> str:
    """How a notice about it begins."""
    return f"The {wakeup.kind} {wakeup.id} ({quote(wakeup.text, 60)})"


def end_by_itself(
    wakeup: Wakeup,
    status: Status,
    reason: str,
    now: datetime,
    outcome: Firing.Outcome | None = None,
) -> Step:
    """With an outcome, its due time leaves a firing."""
    verb = "has failed" if status == Status.FAILED else "is cancelled"
    text = f"{named(wakeup)} {verb}. {reason}"
    firings = [firing_of(wakeup, outcome, reason, now)] if outcome else []
    posts = [notice(wakeup.conversation_id, wakeup.thread_id, text, now)]
    return Step(ended(wakeup, status, reason), firings, posts)


def set_aside(wakeup: Wakeup, error: Exception, now: datetime) -> Step:
    """Firing it raised. Try again in a while, unless that is hopeless."""
    failed, failures = Firing.Outcome.FAILED, wakeup.failures + 1
    if isinstance(error, BrokenRule):
        return end_by_itself(wakeup, Status.FAILED, _summary(error), now, failed)
    reason = f"Delivery {failures} failed with {type(error).__name__}: {_summary(error)}"
    if failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS:
        return end_by_itself(wakeup, policy_of(wakeup).gives_up_as, reason, now, failed)
    retry_at = now + timedelta(seconds=settings.WAKEFUL_DELIVERY_RETRY_SECONDS)
    return Step(pending(wakeup, wakeup.due_at, look_at=retry_at, failures=failures, reason=reason))


def _summary(error: Exception) -> str:
    return Truncator(str(error).partition("\n")[0]).chars(300)
