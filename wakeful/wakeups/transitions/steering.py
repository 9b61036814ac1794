"""Transitions for the verbs, and for changes to members and agents that stop or hold a wake-up."""

from datetime import datetime, timedelta

from wakeful.wakeups import due_times
from wakeful.wakeups.due_times import Outcome
from wakeful.wakeups.models import (
    ACTIVE,
    AGENTS,
    Cause,
    Change,
    Ending,
    Firing,
    Hold,
    Pause,
    Status,
    Wakeup,
)
from wakeful.wakeups.notices import alert_of_change, ending_notice
from wakeful.wakeups.transitions.events import as_one, moved_to
from wakeful.wakeups.transitions.step import (
    CANCELLED,
    FAILED,
    FIRED,
    FIRING,
    PAUSED,
    PENDING,
    Step,
    ended,
    excused,
    is_neglected,
    lifted,
    listening,
    not_waiting,
    past_rule_time,
    paused,
    reschedule,
    skip_repeats,
    starts_from,
)


@starts_from(PENDING, PAUSED)
def pause(wakeup: Wakeup, code: Pause, detail: str, until: datetime | None, now: datetime) -> Step:
    """Pause the wake-up. Repeats that are overdue from downtime are first recorded as missed."""
    step = Step(wakeup, wakeup.progress)
    if is_neglected(wakeup, now):
        step = skip_repeats(wakeup, now, "before it was paused.", now)
    return step.then(paused, code, detail, now, until)


@starts_from(*ACTIVE)
def lose_agent(wakeup: Wakeup, name: str, now: datetime) -> Step:
    """Pause the wake-up, which would otherwise wake nobody, or a new agent of the same name."""
    remedy = f"Edit whom it mentions, then `!resume {wakeup.id}`."
    return _pause_with_alert(wakeup, Pause.AGENT_LEFT, name, remedy, now)


@starts_from(*ACTIVE)
def lose_author(wakeup: Wakeup, name: str, now: datetime) -> Step:
    """Pause a wake-up whose author left but whose creator stays. A former member can't post."""
    remedy = f"Say `!resume {wakeup.id}` to post it in your name."
    return _pause_with_alert(wakeup, Pause.AUTHOR_LEFT, name, remedy, now)


def _pause_with_alert(wakeup: Wakeup, code: Pause, name: str, remedy: str, now: datetime) -> Step:
    step = paused(wakeup, code, name, now)
    news = f"is paused. {step.progress.reason} {remedy}"
    change = Change(wakeup=wakeup, action="paused", note=step.progress.reason, at=now)
    return step._replace(posts=[alert_of_change(wakeup, news, now)], changes=[change])


@starts_from(PAUSED)
def resume(wakeup: Wakeup, now: datetime) -> Step:
    """Resume the wake-up. Repeats that fell in the pause are skipped; a single time fires late."""
    ended_at = min(now, wakeup.resume_at - timedelta.resolution) if wakeup.resume_at else now
    step = skip_repeats(wakeup, ended_at, "while it was paused.", now)
    progress = step.progress._replace(status=PENDING, pause="", detail="", resume_at=None)
    progress = reschedule(wakeup, progress if wakeup.recurring else excused(progress, ended_at))
    return step._replace(progress=progress)


@starts_from(CANCELLED, FAILED)
def revive(wakeup: Wakeup, repeat_at: datetime, now: datetime) -> Step:
    """Restart an undeliverable wake-up from its rule or, if no time is left, post it once more."""
    rule_at = wakeup.rule_at if wakeup.runs != wakeup.most_runs else None
    if rule_at and rule_at <= now:
        rule_at = wakeup.cadence.next_after(now)
    progress = wakeup.progress._replace(status=PENDING, ending="", detail="", rule_at=rule_at)
    progress = listening(wakeup, progress)
    if not progress.listens_until and (not rule_at or rule_at > (wakeup.until or rule_at)):
        progress = progress._replace(rule_at=None, extra_at=repeat_at, extra_cause=Cause.RESUME)
    return Step(wakeup, reschedule(wakeup, progress))


@starts_from(PENDING, PAUSED, FAILED)
def run_now(wakeup: Wakeup, at: datetime, depth: int, tools: list[str] | None) -> Step:
    """Add a manual run. A failed wake-up gets here only if its single time was never posted."""
    progress = not_waiting(wakeup.progress)
    if wakeup.status == FAILED:
        progress = progress._replace(status=PENDING, ending="")
    if wakeup.extra_at:  # A waiting snooze shares `extra_depth`, so keep the greater depth.
        depth = max(depth, wakeup.extra_depth)
    return Step(wakeup, progress._replace(run_at=at, extra_depth=depth, run_tools=tools))


@starts_from(PENDING)
def skip_overdue(wakeup: Wakeup, when: str, now: datetime) -> Step:
    """Skip every due time that has come. `when` completes "3 due times passed …"."""
    progress, firings = wakeup.progress, list[Firing]()
    if (wakeup.postponed_to or now) <= now:
        firings, following = due_times.overdue_times(wakeup, now, when, now)
        progress = past_rule_time(progress, following) if firings else progress
    # A nag is not skipped, since only `done` ends the nagging.
    extra = [] if wakeup.extra_cause == Cause.NAG else due_times.overdue_extra(wakeup, when, now)
    if extra:
        progress = progress._replace(extra_at=None)
    firings += extra + due_times.waiting_run(wakeup, when, now)
    firings += due_times.unfired_events(
        wakeup, wakeup.heard, f"It came {when}", now, Outcome.SKIPPED
    )
    progress = reschedule(wakeup, progress._replace(heard=None, run_at=None))
    if progress.status == FIRED and not wakeup.last_message_id:
        progress = progress._replace(
            status=CANCELLED, ending=Ending.SKIPPED, detail=f"Its time passed {when}"
        )
    return Step(wakeup, progress, firings)


@starts_from(PENDING)
def lift_general_pause(wakeup: Wakeup, now: datetime) -> Step:
    """Lift the hold of a general pause. The guards hold it again if another pause covers it."""
    return Step(wakeup, lifted(wakeup, wakeup.progress, [Hold.GENERAL_PAUSE], now))


@starts_from(PENDING, FIRING, FIRED)
def snooze(
    wakeup: Wakeup, at: datetime, depth: int, tools: list[str] | None, now: datetime
) -> Step:
    """Add one firing, in place of an earlier snooze or the next nag. It restarts no series."""
    progress = wakeup.progress._replace(
        status=PENDING,
        ending="",
        detail="",
        rule_at=wakeup.rule_at if wakeup.status == PENDING else None,
        extra_at=at,
        extra_cause=Cause.SNOOZE,
        extra_depth=depth,
        extra_tools=tools,
    )
    replaced = due_times.overdue_extra(wakeup, "before it was snoozed.", now)
    return Step(wakeup, reschedule(wakeup, progress), replaced)


@starts_from(PENDING)
def postpone(wakeup: Wakeup, at: datetime, now: datetime) -> Step:
    """Merge every due time up to `at` into one firing at `at`. Later times are unchanged."""
    progress, firings = wakeup.progress, []
    rule_at = wakeup.postponed_to or wakeup.rule_at
    if wakeup.heard:
        progress = progress._replace(heard=[moved_to(as_one(wakeup.heard), at)])
    if (not rule_at or rule_at > at) and wakeup.event_at == wakeup.due_at:
        progress = progress._replace(extra_at=wakeup.extra_at and max(wakeup.extra_at, at))
    elif not rule_at or rule_at > at:
        progress = progress._replace(extra_at=at)
        # A postponed nag is a time that someone chose, so it becomes a snooze.
        if wakeup.extra_cause == Cause.NAG:
            as_snooze = progress._replace(extra_cause=Cause.SNOOZE, extra_depth=wakeup.depth)
            progress = as_snooze._replace(nags=wakeup.nags + 1)
    else:
        progress = progress._replace(postponed_to=at, excused_until=None)
        if wakeup.extra_at and wakeup.extra_at <= at:
            firings = due_times.overdue_extra(wakeup, "before it was postponed.", now)
            progress = progress._replace(extra_at=None)
    return Step(wakeup, reschedule(wakeup, progress), firings)


@starts_from(PENDING)
def skip(wakeup: Wakeup, reason: str, now: datetime) -> Step:
    """Record the next due time as skipped, along with any that are overdue."""
    if wakeup.event_at == wakeup.due_at:
        firings = due_times.unfired_events(wakeup, wakeup.heard[:1], reason, now, Outcome.SKIPPED)
        progress = wakeup.progress._replace(heard=wakeup.heard[1:] or None)
    elif wakeup.extra_at and wakeup.extra_at == wakeup.due_at and wakeup.extra_cause != Cause.NAG:
        extra = wakeup.extra_cause, wakeup.extra_at
        firings = [due_times.firing(wakeup, *extra, Outcome.SKIPPED, reason, now)]
        progress = wakeup.progress._replace(extra_at=None)
    else:
        firings, following = due_times.skipped_next(wakeup, reason, now)
        progress = past_rule_time(wakeup.progress, following)
    if progress.rule_at or progress.extra_at or progress.listens_until:
        return Step(wakeup, reschedule(wakeup, progress), firings)
    status = FIRED if wakeup.last_message_id else CANCELLED
    return Step(wakeup, progress, firings).then(ended, status, Ending.SKIPPED, reason, now)


@starts_from(PENDING, PAUSED, FIRING)
def mark_done(wakeup: Wakeup, by: str, now: datetime) -> Step:
    """End the wake-up. If it is a series that nags or is snoozed, end only the current round."""
    goes_on = wakeup.recurring and (wakeup.rule_at or wakeup.listens) and not wakeup.is_loop
    if goes_on and (wakeup.nag_seconds or wakeup.extra_at):
        firings = due_times.overdue_extra(wakeup, "before it was marked done.", now)
        return Step(wakeup, reschedule(wakeup, wakeup.progress._replace(extra_at=None)), firings)
    return ended(wakeup, FIRED if wakeup.last_message_id else CANCELLED, Ending.DONE, by, now)


@starts_from(*ACTIVE, FIRING, FIRED)
def cancel(wakeup: Wakeup, by: str, now: datetime) -> Step:
    """Cancel the wake-up. One that has fired can be cancelled while its runs are still queued."""
    return ended(wakeup, CANCELLED, Ending.CANCELLED, by, now)


@starts_from(*ACTIVE)
def end(wakeup: Wakeup, ending: Ending, detail: str, now: datetime) -> Step:
    """Cancel the wake-up for the reason that `ending` gives, and tell its conversation."""
    step = ended(wakeup, CANCELLED, ending, detail, now)
    return step.saying(ending_notice(wakeup, step.progress, now))


@starts_from(*Status.values)
def follow_agents(wakeup: Wakeup, lacks_autonomy: bool, now: datetime) -> Step:
    """Update the holds that depend on agents. A hold for autonomy is shown before the due time."""
    progress = wakeup.progress
    if wakeup.status != PENDING or (lacks_autonomy and wakeup.hold == Hold.AUTONOMY):
        return Step(wakeup, progress)
    if lacks_autonomy:
        return Step(wakeup, progress._replace(hold=Hold.AUTONOMY, hold_until=None))
    return Step(wakeup, lifted(wakeup, progress, [AGENTS], now))


@starts_from(*ACTIVE)
def restart_chain(wakeup: Wakeup) -> Step:
    """Reset the chain depth of the snooze, because the wake-up's user has acted."""
    return Step(wakeup, wakeup.progress._replace(extra_depth=min(wakeup.extra_depth, 1)))
