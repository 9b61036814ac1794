"""What to do about one due wake-up. Pure: nothing here reads or writes the database."""

from datetime import datetime, timedelta

from django.conf import settings

from wakeful.conversations.models import Message
from wakeful.conversations.posting import Post, wake
from wakeful.conversations.rosters import Roster
from wakeful.db.drafts import draft
from wakeful.timing.rules import MOST_COUNTED
from wakeful.timing.words import counted, duration_in_words, in_words
from wakeful.wakeups.endings import end_by_itself
from wakeful.wakeups.guards import End, Hold, Occasion
from wakeful.wakeups.models import Firing, Status, Wakeup
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.steps import State, Step, ended, firing_of, pending

HOLD_RECHECK = timedelta(minutes=15)
"""Only a safety net: whatever lifts a hold also releases the wake-up."""


def decide(wakeup: Wakeup, roster: Roster, now: datetime) -> Step:
    if wakeup.status == Status.AWAITING_APPROVAL:
        return end_by_itself(wakeup, Status.CANCELLED, "Nobody approved it in time.", now)
    policy, backlog = policy_of(wakeup), wakeup.rule.backlog(wakeup.due_at, now)
    occasion = Occasion(wakeup, backlog, roster, policy.responders(wakeup, roster), now)
    for guard in policy.guards:
        match guard(occasion):
            case Hold(reason):
                return Step(pending(wakeup, wakeup.due_at, look_at=now + HOLD_RECHECK, hold=reason))
            case End(reason):
                return end_by_itself(wakeup, Status.CANCELLED, reason, now, Firing.Outcome.SKIPPED)
    return _fire(occasion)


def _fire(occasion: Occasion) -> Step:
    wakeup, due_at = occasion.wakeup, occasion.backlog.latest
    lateness = _lateness(occasion)
    post = _post(occasion, lateness)
    details = {"due_at": due_at, "late": bool(lateness), "message_id": post.message.id}
    posted = firing_of(wakeup, Firing.Outcome.POSTED, lateness, occasion.now, **details)
    return Step(_advanced(occasion), [*_missed(occasion), posted], [post])


def _post(occasion: Occasion, lateness: str) -> Post:
    wakeup, policy = occasion.wakeup, policy_of(occasion.wakeup)
    text = f"{policy.label(wakeup)} {wakeup.text}"
    message = draft(
        Message,
        conversation_id=wakeup.conversation_id,
        thread_id=wakeup.thread_id,
        author_id=wakeup.author_id,
        text=f"{text}\n\n({lateness})" if lateness else text,
        mentions=[name for name in wakeup.mentions if name in occasion.roster],
        origin=wakeup.kind,
        wakeup_id=wakeup.id,
        scheduled_for=occasion.backlog.latest,
        created_at=occasion.now,
    )
    executions = wake(occasion.responders, message, **wakeup.run_options())
    return Post(message, executions, policy.discussion_seconds(wakeup))


def _lateness(occasion: Occasion) -> str:
    due_at, earlier = occasion.backlog.latest, occasion.backlog.earlier
    seconds = (occasion.now - due_at).total_seconds()
    if seconds <= settings.WAKEFUL_LATE_SECONDS and not earlier:
        return ""
    due = in_words(due_at, occasion.wakeup.rule.zone)
    text = f"This is {duration_in_words(seconds)} late: it was due {due}."
    return f"{text} It also stands for {_times(earlier)} missed before." if earlier else text


def _missed(occasion: Occasion) -> list[Firing]:
    """One firing stands for all the times before the latest."""
    if not (count := occasion.backlog.earlier):
        return []
    reason = f"{_times(count)} passed before it could fire; the latest one stands for them."
    return [firing_of(occasion.wakeup, Firing.Outcome.MISSED, reason, occasion.now, count=count)]


def _advanced(occasion: Occasion) -> State:
    wakeup = occasion.wakeup
    if occasion.backlog.next:
        return pending(wakeup, occasion.backlog.next)
    awaits = policy_of(wakeup).awaits_execution and occasion.responders
    return ended(wakeup, Status.FIRING if awaits else Status.FIRED)


def _times(count: int) -> str:
    return counted(count, "due time") + (" or more" if count == MOST_COUNTED else "")
