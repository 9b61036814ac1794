"""What Wakeful says about a wake-up, in its conversation."""

from datetime import datetime

from wakeful.conversations.chat.posting import OWNER, Post, notice
from wakeful.errors import quote
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.models import Cause, Ending, Progress, Status, Wakeup
from wakeful.words import counted

TEXT_SHOWN = 60


def remark(wakeup: Wakeup, news: str, now: datetime, notify: int | None = None) -> Post:
    """`news` completes a sentence that begins "The timer tmr_… ('Tea')"."""
    text = f"The {wakeup.kind} {wakeup.id} ({quote(wakeup.text, TEXT_SHOWN)}) {news}"
    return notice(wakeup.conversation_id, wakeup.thread_id, text, now, notify)


def alert(wakeup: Wakeup, news: str, now: datetime) -> Post:
    """A remark that is also sent to the person who asked for the wake-up, or else the owner."""
    return remark(wakeup, news, now, wakeup.requester_id or OWNER)


def ending_notice(wakeup: Wakeup, ended: Progress, now: datetime) -> Post:
    """Whatever ends by itself says so, and alerts if something went wrong."""
    has_failed = ended.status == Status.FAILED
    news = f"{'has failed' if has_failed else 'is cancelled'}. {ended.reason}"
    is_trouble = has_failed or ended.ending == Ending.UNDELIVERABLE
    return (alert if is_trouble else remark)(wakeup, news, now)


def last_notices(due: DueTime, after: Progress) -> list[Post]:
    """Say so when a wake-up has repeated, or nagged, for the last time."""
    wakeup = due.wakeup
    if due.cause == Cause.NAG and not after.extra_at:
        news = f"was not marked done after {counted(after.nags, 'nag')}, so the nagging stops."
        return [alert(wakeup, news, due.now)]
    if due.cause == Cause.RULE and not after.rule_at and wakeup.recurring:
        return [remark(wakeup, f"has ended, after {counted(after.runs, 'run')}.", due.now)]
    return []
