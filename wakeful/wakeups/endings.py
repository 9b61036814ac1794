"""Steps for a wake-up that can't go on as planned. Whatever ends by itself says so."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils.text import Truncator

from wakeful.conversations.posting import Post
from wakeful.timing.words import counted
from wakeful.wakeups.models import BrokenRule, Cause, Firing, Status, Wakeup
from wakeful.wakeups.notices import alert, remark
from wakeful.wakeups.occasions import Occasion, turn_of
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.snapshots import undone
from wakeful.wakeups.steps import State, Step, as_it_stands, ended, firing_of


def end_by_itself(
    wakeup: Wakeup,
    status: Status,
    reason: str,
    now: datetime,
    outcome: Firing.Outcome | None = None,
) -> Step:
    """With an outcome, its due time leaves a firing."""
    cause, due_at = turn_of(wakeup, now)
    firings = (
        [firing_of(wakeup, outcome, reason, now, due_at=due_at, cause=cause)] if outcome else []
    )
    post = told(wakeup, status, reason, now, is_trouble=outcome == Firing.Outcome.FAILED)
    return Step(ended(wakeup, status, reason), firings, [post])


def told(
    wakeup: Wakeup, status: Status, reason: str, now: datetime, is_trouble: bool = False
) -> Post:
    news = f"{'has failed' if status == Status.FAILED else 'is cancelled'}. {reason}"
    return (alert if is_trouble or status == Status.FAILED else remark)(wakeup, news, now)


def last_words(occasion: Occasion, state: State) -> list[Post]:
    """For one that repeated, or nagged, and has just done so for the last time."""
    wakeup = occasion.wakeup
    if occasion.cause == Cause.NAG and not state["extra_at"]:
        news = f"was not marked done after {counted(state['nags'], 'nag')}, so the nagging stops."
        return [alert(wakeup, news, occasion.now)]
    if occasion.cause == Cause.RULE and wakeup.recurring and not state["rule_at"]:
        return [remark(wakeup, f"has ended, after {counted(state['runs'], 'run')}.", occasion.now)]
    return []


def lapsed(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """It awaited approval, and got none. An edit is undone; anything else ends."""
    if wakeup.replaced:
        return undone(wakeup, remark(wakeup, f"is as it was before the edit. {reason}", now))
    return end_by_itself(wakeup, Status.CANCELLED, reason, now)


def set_aside(wakeup: Wakeup, error: Exception, now: datetime) -> Step:
    """Firing it raised. Try again in a while, unless that is hopeless."""
    failed, failures = Firing.Outcome.FAILED, wakeup.failures + 1
    if isinstance(error, BrokenRule):
        return end_by_itself(wakeup, Status.FAILED, _summary(error), now, failed)
    reason = f"Delivery {failures} failed with {type(error).__name__}: {_summary(error)}"
    if failures >= settings.WAKEFUL_DELIVERY_ATTEMPTS:
        step = end_by_itself(wakeup, policy_of(wakeup).gives_up_as, reason, now, failed)
        step.state["failures"] = failures  # Marks it as one that can be resumed.
        return step
    retry_at = now + timedelta(seconds=settings.WAKEFUL_DELIVERY_RETRY_SECONDS)
    return Step(
        as_it_stands(wakeup, look_at=retry_at, failures=failures, reason=reason, gated=False)
    )


def _summary(error: Exception) -> str:
    return Truncator(str(error).partition("\n")[0]).chars(300)
