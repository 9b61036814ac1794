"""`after`: the end of a run is an event for the wake-ups that follow its own."""

from datetime import datetime

from wakeful.conversations.executions.control import unfinished_of
from wakeful.conversations.models import Execution
from wakeful.events.matching import fits
from wakeful.events.models import Event
from wakeful.events.store import store_once
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import AfterResult, Change, Cue, Ending, Status, Wakeup
from wakeful.wakeups.notices import alert
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step
from wakeful.words import sentences

Run = Execution.Status

TOLD = "orphaned"


def tell_followers(now: datetime) -> bool:
    """Act on one cue, inside a transaction. False if other pollers have them all."""
    if not (cue := Cue.objects.select_for_update(skip_locked=True).first()):
        return False
    followers = list(Wakeup.objects.all().active().filter(after=cue.wakeup_id).locked())
    if followers and (leader := Wakeup.objects.filter(pk=cue.wakeup_id).first()):
        # In this order, every run that has ended is told of before its followers give up.
        is_over = has_ended(leader)
        ended = Cue.objects.filter(wakeup_id=leader.id).exclude(message_id=None)
        for message_id in (
            ended.values_list("message_id", flat=True) if is_over else [cue.message_id]
        ):
            if message_id:
                _tell_result(leader, message_id, followers, now)
        if is_over:
            commit([_without(leader, each, now) for each in followers if each.listens], now)
    cue.delete()
    return True


def has_ended(wakeup: Wakeup) -> bool:
    """With all of its runs."""
    return not (wakeup.is_active or unfinished_of([wakeup.id]).exists())


def _tell_result(leader: Wakeup, message_id: str, followers: list[Wakeup], now: datetime) -> None:
    """The runs of one message have one result, once the last has ended."""
    runs = list(Execution.objects.filter(message=message_id).select_related("agent"))
    answered = [run for run in runs if run.status in (Run.SUCCEEDED, Run.FAILED)]
    if not answered or not all(run.finished_at for run in runs):
        return
    run = max(answered, key=lambda each: (each.status == Run.FAILED, each.coordinates, each.id))
    data: dict[str, object] = {
        "wakeup": leader.id,
        "name": leader.name,
        "result": run.status,
        "agent": run.agent.name,
    }
    data |= {"execution": run.id, "reply": run.reply, "error": run.error}
    data["done"] = leader.ending == Ending.DONE and leader.last_message_id == message_id
    waiting = [
        each
        for each in followers
        if each.listens
        and each.after_result in (run.status, AfterResult.ANY)
        and fits(each.match, data)
    ]
    event = Event(name=f"{leader.id}.{run.status}", depth=run.depth + 1, received_at=now)
    # A run that is retried may end again, with the same result.
    event.sent_as, event.matched = f"{message_id} {run.status}", [each.id for each in waiting]
    if store_once(event, data, [leader.conversation_id], sender=leader.id)[1]:
        commit([transitions.hear(each, event, now) for each in waiting], now)


def _without(leader: Wakeup, follower: Wakeup, now: datetime) -> Step:
    """It ends, unless it has a time of its own or a retry could still set it off."""
    idle = Step(follower, follower.progress)
    if follower.heard and not follower.recurring:
        return idle
    reason = sentences(f"It follows {leader.id}, which has ended", leader.reason)
    failed = _run_to_retry(leader) if follower.after_result == AfterResult.SUCCEEDED else None
    if not failed and follower.recurring and follower.rule_at:
        _unfollow(follower)
    if not (failed or (follower.after and _has_its_own_time(follower))):
        return transitions.lose_leader(follower, reason, now)
    if follower.changes.filter(action=TOLD, note__contains=leader.id).exists():
        return idle
    news = (
        f"waits for {leader.id} to succeed, and that has failed. Say `!retry {failed.id}`, or "
        f"`!cancel {follower.id}`."
        if failed
        else f"will fire only at its own time. {reason}"
    )
    change = Change(wakeup=follower, action=TOLD, note=reason, at=now)
    return idle._replace(posts=[alert(follower, news, now)], changes=[change])


def _unfollow(follower: Wakeup) -> None:
    """It is then an ordinary series, which ends with its rule."""
    follower.after = follower.match = follower.debounce_seconds = None
    follower.save(update_fields=["after", "match", "debounce_seconds"])


def _run_to_retry(leader: Wakeup) -> Execution | None:
    failed = Execution.objects.filter(message=leader.last_message_id, status=Run.FAILED)
    return failed.first() if leader.status != Status.CANCELLED else None


def _has_its_own_time(follower: Wakeup) -> bool:
    """A deadline that nobody chose is as far ahead as its kind allows."""
    if follower.recurring or not (ahead := policy_of(follower).bounds().ahead):
        return bool(follower.rule_at)
    set_at = follower.rule_read_at or follower.created_at
    return ((follower.rule_at or set_at) - set_at).total_seconds() < ahead[1]
