"""Transitions for creating, approving and editing a wake-up."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.conf import settings

from wakeful.conversations.posting import Severity
from wakeful.wakeups import due_times
from wakeful.wakeups.models import ACTIVE, Ending, Hold, Progress, Proposal, Wakeup
from wakeful.wakeups.models.states import reason_for
from wakeful.wakeups.notices import alert, remark
from wakeful.wakeups.transitions.steering import end
from wakeful.wakeups.transitions.step import (
    AWAITING,
    NEW,
    PAUSED,
    PENDING,
    Step,
    excused,
    is_neglected,
    lifted,
    listening,
    not_waiting,
    reschedule,
    skip_repeats,
    starts_from,
    with_due_at,
)


@starts_from(NEW)
def start(wakeup: Wakeup, first: datetime) -> Step:
    """Start a new wake-up. If only events make it due, `first` is just the time that it shows."""
    rule_at = None if wakeup.has_no_times and not wakeup.back_to_back else first
    progress = wakeup.progress._replace(status=PENDING, rule_at=rule_at, due_at=first)
    return Step(wakeup, reschedule(wakeup, listening(wakeup, progress)))


@starts_from(*ACTIVE)
def await_approval(wakeup: Wakeup, proposal: Proposal | None, now: datetime) -> Step:
    deadline = now + timedelta(seconds=settings.WAKEFUL_APPROVAL_SECONDS)
    progress = not_waiting(wakeup.progress)._replace(
        status=AWAITING, approve_by=deadline, proposal=proposal, run_at=None
    )
    return Step(
        wakeup, progress, due_times.waiting_run(wakeup, "before an edit was proposed.", now)
    )


@starts_from(AWAITING)
def amend_proposal(wakeup: Wakeup, proposal: Proposal) -> Step:
    return Step(wakeup, wakeup.progress._replace(proposal=proposal))


@starts_from(AWAITING)
def refer_to_a_person(wakeup: Wakeup, doubt: str) -> Step:
    """Record why the reviewer has left the decision to a person."""
    return Step(wakeup, wakeup.progress._replace(detail=wakeup.detail if wakeup.pause else doubt))


@starts_from(AWAITING)
def approve(wakeup: Wakeup, now: datetime) -> Step:
    """Approve the wake-up or its proposal. A time that passed during the wait fires late."""
    return Step(wakeup, excused(_decided(wakeup), now))


@starts_from(AWAITING)
def reject(wakeup: Wakeup, ending: Ending, detail: str, now: datetime) -> Step:
    """Drop a proposal and let the wake-up go on. If its creation was rejected, end it."""
    if not wakeup.proposal:
        return end(wakeup, ending, detail, now)
    progress = _decided(wakeup) if wakeup.recurring else excused(_decided(wakeup), now)
    reason = reason_for(ending, detail)
    if wakeup.offered_to:
        news = alert(wakeup, f"goes on, and is not handed over. {reason}", now, Severity.INFO)
    else:
        news = remark(wakeup, f"stays as it was, without the proposed edit. {reason}", now)
    return Step(wakeup, progress, posts=[news])


@starts_from(*ACTIVE)
def edit(wakeup: Wakeup, edited: Wakeup, changed: Collection[str], now: datetime) -> Step:
    """Apply an edit that leaves the rule unchanged. Times lost to downtime are not replayed."""
    step = Step(wakeup, wakeup.progress)
    if is_neglected(wakeup, now):
        step = skip_repeats(edited, now, "before it was edited.", now)
    progress = lifted(edited, step.progress, changed, now)
    progress = listening(edited, progress) if wakeup.rule_at or wakeup.listens else progress
    # The gates are asked again, since they were shown the old text.
    progress = with_due_at(edited, progress._replace(gated=False, gate_until=None))
    return Step(edited, _without_stale_results(progress, changed), step.firings)


@starts_from(*ACTIVE)
def retime(
    wakeup: Wakeup, edited: Wakeup, first: datetime | None, changed: Collection[str], now: datetime
) -> Step:
    """Apply an edit that gives the rule a new next time."""
    step = skip_repeats(wakeup, now, "before it was edited.", now, even_if_waiting=True)
    later = wakeup.postponed_to if wakeup.recurring else None
    progress = step.progress._replace(
        rule_at=first,
        postponed_to=later if later and first and later > first else None,
        excused_until=None,
    )
    progress = listening(edited, progress)
    firings = list(step.firings)
    if not (wakeup.recurring or wakeup.rule_at):  # The new time replaces the snooze or the nag.
        firings += due_times.overdue_extra(wakeup, "before it was edited.", now)
        progress = progress._replace(extra_at=None)
    return Step(edited, _without_stale_results(reschedule(edited, progress), changed), firings)


@starts_from(*ACTIVE)
def shift(
    wakeup: Wakeup, edited: Wakeup, moved: datetime, changed: Collection[str], now: datetime
) -> Step:
    """Apply an edit that shifts the rule's next time to `moved`, as a new spread offset does."""
    later = wakeup.postponed_to
    progress = wakeup.progress._replace(rule_at=moved, postponed_to=later and max(later, moved))
    progress = excused(progress, now) if moved < now <= (wakeup.rule_at or now) else progress
    progress = listening(edited, lifted(edited, progress, changed, now))
    return Step(edited, _without_stale_results(reschedule(edited, progress), changed))


@starts_from(*ACTIVE)
def change_zone(
    wakeup: Wakeup, moved: Wakeup, first: datetime, postponed_to: datetime | None, now: datetime
) -> Step:
    """Move the wake-up to another zone, keeping the local time at which it is next due.

    If that time has already passed there, it is due at once, or at the end of quiet hours.
    """
    step = shift(wakeup, moved, first, {"timezone"}, now)
    progress = step.progress._replace(postponed_to=postponed_to and max(postponed_to, first))
    progress, quiet = with_due_at(moved, progress), moved.shape.quiet
    end = quiet and first < now and wakeup.status == PENDING and quiet.end_of(now, moved.zone)
    if end and not postponed_to:
        progress = excused(progress._replace(hold=Hold.QUIET_HOURS, hold_until=end), end)
    return step._replace(progress=progress)


def _without_stale_results(progress: Progress, changed: Collection[str]) -> Progress:
    """Drop the findings if `silent` has changed, and the check's digest if `check` has."""
    progress = progress._replace(findings=None) if "silent" in changed else progress
    return progress._replace(check_digest="") if "check" in changed else progress


def _decided(wakeup: Wakeup) -> Progress:
    status = PAUSED if wakeup.pause else PENDING
    progress = wakeup.progress._replace(status=status, approve_by=None, proposal=None)
    return with_due_at(wakeup, not_waiting(progress))
