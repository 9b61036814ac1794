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
    is_trouble = has_failed or ended.ending in (Ending.UNDELIVERABLE, Ending.ORPHANED)
    return (alert if is_trouble else remark)(wakeup, news, now)


def last_notices(due: DueTime, after: Progress) -> list[Post]:
    """Say so when a wake-up has repeated, or nagged, for the last time."""
    wakeup = due.wakeup
    if due.cause == Cause.NAG and not after.extra_at:
        news = f"was not marked done after {counted(after.nags, 'nag')}, so the nagging stops."
        return [alert(wakeup, news, due.now)]
    is_over = due.cause in (Cause.RULE, Cause.EVENT) and not (after.rule_at or after.listens_until)
    # A loop's last run may yet say that it is done.
    if is_over and (wakeup.recurring or wakeup.is_loop) and after.status != Status.FIRING:
        return [] if after.heard else closing_notices(wakeup, after, due.now)
    return []


def closing_notices(
    wakeup: Wakeup, ended: Progress, now: datetime, is_told: bool = False
) -> list[Post]:
    """How a series or a loop has ended. `is_told` if its person gets the last reply anyway."""
    runs = counted(ended.runs, "run")
    if ended.ending == Ending.DONE:
        return [(remark if is_told else alert)(wakeup, f"is done, after {runs}.", now)]
    if wakeup.until_done:
        news = f"has reached its bound after {runs} without being done, so it has stopped."
        return [alert(wakeup, news, now)]
    return [remark(wakeup, f"has ended, after {runs}.", now)]
