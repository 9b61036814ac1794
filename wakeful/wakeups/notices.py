"""The notices and alerts that Wakeful posts about a wake-up in its conversation."""

from dataclasses import replace
from datetime import datetime

from wakeful.conversations.posting import OWNER, About, Post, Severity, notice, subject_of
from wakeful.errors import quote
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.models import Cause, Ending, Progress, Status, Wakeup
from wakeful.words import counted

TEXT_SHOWN = 60


def about_wakeup(
    wakeup: Wakeup, severity: Severity = Severity.INFO, run_id: str | None = None
) -> About:
    subject = subject_of(wakeup.kind, wakeup.id, wakeup.name, wakeup.text)
    return About(severity, subject, f"executions/{run_id}" if run_id else f"wakeups/{wakeup.id}")


def remark(wakeup: Wakeup, news: str, now: datetime) -> Post:
    """Build a notice. `news` completes a sentence that begins "The timer tmr_… ('Tea')"."""
    text = f"The {wakeup.kind} {wakeup.id} ({quote(wakeup.text, TEXT_SHOWN)}) {news}"
    return notice(wakeup.conversation_id, wakeup.thread_id, text, now)


def alert(
    wakeup: Wakeup,
    news: str,
    now: datetime,
    severity: Severity = Severity.WARNING,
    run_id: str | None = None,
) -> Post:
    """Build a notice that is also pushed to the wake-up's requester, or else to the owner."""
    person, post = wakeup.requester_id or OWNER, remark(wakeup, news, now)
    post.message.about_run = run_id
    return replace(post, notify=person, about=about_wakeup(wakeup, severity, run_id))


def alert_of_change(
    wakeup: Wakeup, news: str, now: datetime, severity: Severity = Severity.WARNING
) -> Post:
    """Build an alert about a side effect, as of a removal. A channel gets these as one batch."""
    post = alert(wakeup, news, now, severity)
    return replace(post, about=replace(post.about, is_of_a_change=True))


def ending_notice(wakeup: Wakeup, ended: Progress, now: datetime) -> Post:
    """Build the notice for a wake-up that ended by itself: an alert if something went wrong."""
    has_failed = ended.status == Status.FAILED
    news = f"{'has failed' if has_failed else 'is cancelled'}. {ended.reason}"
    if has_failed or ended.ending == Ending.UNDELIVERABLE:
        return alert(wakeup, news, now, Severity.FAILURE)
    is_unexpected = ended.ending in (Ending.ORPHANED, Ending.MEMBER_LEFT)
    return (alert_of_change if is_unexpected else remark)(wakeup, news, now)


def last_notices(due: DueTime, after: Progress) -> list[Post]:
    """Build the notices, if any, that say a wake-up has repeated or nagged for the last time."""
    wakeup = due.wakeup
    if due.cause == Cause.NAG and not after.extra_at:
        news = f"was not marked done after {counted(after.nags, 'nag')}, so the nagging stops."
        return [alert(wakeup, news, due.now)]
    is_over = due.cause in (Cause.RULE, Cause.EVENT) and not (after.rule_at or after.listens_until)
    # While a loop is `firing`, its last run may still say that it is done, so the notice waits.
    if is_over and (wakeup.recurring or wakeup.is_loop) and after.status != Status.FIRING:
        return [] if after.heard else closing_notices(wakeup, after, due.now)
    return []


def closing_notices(
    wakeup: Wakeup, ended: Progress, now: datetime, is_told: bool = False
) -> list[Post]:
    """Build the notice that says how a series or a loop ended.

    `is_told` means that the person gets the last reply anyway, so being done needs no alert.
    """
    runs = counted(ended.runs, "run")
    if ended.ending == Ending.DONE:
        news = f"is done, after {runs}." if ended.runs else "is done."
        return [
            remark(wakeup, news, now) if is_told else alert(wakeup, news, now, Severity.SUCCESS)
        ]
    if wakeup.until_done:
        news = f"stopped at its limit, after {runs}, without being marked done."
        return [alert(wakeup, news, now)]
    return [remark(wakeup, f"has ended, after {runs}.", now)]
