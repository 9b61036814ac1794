"""Quiet when fine, and loud once when broken."""

from dataclasses import replace
from datetime import datetime

from django.conf import settings

from wakeful.timing.words import counted
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.notices import alert
from wakeful.wakeups.steps import Step


def with_failure(wakeup: Wakeup, step: Step, error: str, now: datetime) -> Step:
    """The step, and what follows from one more firing gone wrong."""
    streak, posts = wakeup.streak + 1, list(step.posts)
    state = step.state | {"streak": streak}
    goes_on = state["status"] == Status.PENDING
    if streak == 1:
        more = " Further failures are in its history only, until it recovers." if goes_on else ""
        posts.append(alert(wakeup, f"has failed. {error}{more}", now))
    if goes_on and wakeup.recurring and streak % settings.WAKEFUL_PAUSE_AFTER_FAILURES == 0:
        reason = f"It failed {counted(streak, 'time')} in a row. Last: {error}"
        state |= {"status": Status.PAUSED, "reason": reason, "look_at": None, "gated": False}
        posts.append(alert(wakeup, f"is paused. {reason} `!resume {wakeup.id}` goes on.", now))
    return replace(step, state=state, posts=posts)


def with_recovery(wakeup: Wakeup, step: Step, now: datetime) -> Step:
    news = alert(wakeup, f"has recovered, after {counted(wakeup.streak, 'failure')}.", now)
    state = step.state | {"streak": 0, "failed_message_id": None}
    return replace(step, state=state, posts=[*step.posts, news])


def with_gates_working(wakeup: Wakeup, step: Step, now: datetime) -> Step:
    """A streak with no failed run in it was the gates' alone, and is over."""
    is_over = wakeup.streak and not wakeup.failed_message_id
    return with_recovery(wakeup, step, now) if is_over else step
