"""Following a posting further: its run ends or is retried, or a bridge gives up on it."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from wakeful.conversations.models import Execution, Message
from wakeful.db import clock
from wakeful.errors import Conflict
from wakeful.runners.outcomes import Reply
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit, cue_followers, unused
from wakeful.wakeups.models import Cause, Firing, Status, Wakeup
from wakeful.wakeups.transitions import Step

Run = Execution.Status


def lock_wakeups_of(runs: Sequence[Execution], also: Collection[str] = ()) -> list[Wakeup]:
    """Lock the wake-ups that the end of these runs would change, before the runs are locked."""
    ids = [run.wakeup_id for run in runs if run.wakeup_id]
    surely = [r.wakeup_id for r in runs if r.wakeup_id and (r.status == Run.FAILED or r.in_loop)]
    return queries.lock_affected(ids, [*surely, *also])


def follow_runs(
    locked: Sequence[Wakeup], ended: Sequence[Execution], said: Mapping[str, Reply], now: datetime
) -> None:
    """`said` has the replies, by the ids of their runs."""
    by_id, steps = {wakeup.id: wakeup for wakeup in locked}, dict[str, Step]()
    for run in sorted(ended, key=lambda each: not (each.id in said and said[each.id].done)):
        if wakeup := by_id.get(run.wakeup_id or ""):
            if wakeup.id in steps:  # The next step starts from where that one ends.
                commit([steps.pop(wakeup.id)], now)
            steps[wakeup.id] = _after_run(wakeup, run, said.get(run.id), now)
    commit(list(steps.values()), now)
    cue_followers([(run.wakeup_id, run.message_id) for run in ended if run.wakeup_id])


def _after_run(wakeup: Wakeup, run: Execution, reply: Reply | None, now: datetime) -> Step:
    is_mended = bool(wakeup.streak) and _all_succeeded(run)
    step = transitions.finish_run(wakeup, _to_report(run) if is_mended else run, is_mended, now)
    if run.in_loop and wakeup.is_loop and (run.coordinates or not run.team):
        others = Execution.objects.unfinished().filter(message=run.message_id).exists()
        step = step.then(transitions.follow_loop, run, reply, others, now)
    return _with_free_time(step)


def _with_free_time(step: Step) -> Step:
    """A loop's new time must not be one that it has had, as it may be if the clock was set back."""
    wakeup, at = step.wakeup, step.progress.rule_at
    if at and at != wakeup.rule_at and (free := unused(wakeup, Cause.RULE, at)) != at:
        return step.then(transitions.move_rule_time, free)
    return step


def follow_retry(run: Execution) -> None:
    if not (wakeup := Wakeup.objects.all().locked().filter(pk=run.wakeup_id).first()):
        return
    if wakeup.status == Status.CANCELLED:
        raise Conflict(
            f"Its {wakeup.kind} {wakeup.id} is cancelled, so this run can't be retried. "
            f"Set a new {wakeup.kind} instead."
        )
    commit([transitions.retry_run(wakeup, run)], clock.now())


def count_as_undelivered(message: Message, reason: str, now: datetime) -> None:
    """A bridge has given up on carrying this message to its readers. Inside a transaction."""
    wakeup = Wakeup.objects.all().locked().filter(pk=message.wakeup_id).first()
    posted = Firing.objects.filter(
        wakeup=message.wakeup_id, message_id=message.id, outcome=Firing.Outcome.POSTED
    )
    was_posted = posted.update(outcome=Firing.Outcome.FAILED, reason=reason)
    if wakeup and was_posted and wakeup.status not in (Status.CANCELLED, Status.FAILED):
        commit([transitions.fail_to_deliver(wakeup, reason, now)], now)


def _all_succeeded(run: Execution) -> bool:
    """This run succeeded, and no other of its message failed or is still to end."""
    others = Execution.objects.filter(message=run.message_id)
    is_open = others.exclude(status__in=[Run.SUCCEEDED, Run.CANCELLED])
    return run.status == Run.SUCCEEDED and not is_open.exists()


def _to_report(run: Execution) -> Execution:
    """Of the runs of its message, one that has a finding, if any has."""
    others = Execution.objects.filter(message=run.message_id, silent=True, status=Run.SUCCEEDED)
    return others.exclude(reply="").first() or run
