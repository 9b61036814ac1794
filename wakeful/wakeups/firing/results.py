"""Following a posting further: its run ends or is retried, or a bridge gives up on it."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.utils import timezone

from wakeful.conversations.models import Execution, Message
from wakeful.errors import Conflict
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Firing, Status, Wakeup

Run = Execution.Status


def lock_wakeups_of(runs: Sequence[Execution], also: Collection[str] = ()) -> list[Wakeup]:
    """Lock the wake-ups that the end of these runs would change, before the runs are locked."""
    failed = [run.wakeup_id for run in runs if run.wakeup_id and run.status == Run.FAILED]
    return queries.lock_affected([run.wakeup_id for run in runs if run.wakeup_id], [*failed, *also])


def follow_runs(locked: Sequence[Wakeup], ended: Sequence[Execution], now: datetime) -> None:
    by_id = {wakeup.id: wakeup for wakeup in locked}
    for run in ended:
        if wakeup := by_id.get(run.wakeup_id or ""):
            is_mended = bool(wakeup.streak) and _all_succeeded(run)
            commit([transitions.finish_run(wakeup, run, is_mended, now)], now)


def follow_retry(run: Execution) -> None:
    if not (wakeup := Wakeup.objects.all().locked().filter(pk=run.wakeup_id).first()):
        return
    if wakeup.status == Status.CANCELLED:
        raise Conflict(
            f"Its {wakeup.kind} {wakeup.id} is cancelled, so this run can't be retried. "
            f"Set a new {wakeup.kind} instead."
        )
    commit([transitions.retry_run(wakeup, run)], timezone.now())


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
