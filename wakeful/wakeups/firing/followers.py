"""Wake-ups that follow what happens: another's run (`after`), or a reply (`unless_reply`)."""

import logging
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from django.db import transaction

from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import Severity
from wakeful.db.faults import if_possible, is_outage, isolating, summary_of
from wakeful.events.inputs import fits
from wakeful.events.models import Event
from wakeful.events.store import store_once
from wakeful.notifications.outbox import announce
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import AfterResult, Change, Ending, LeaderEnding, Status, Wakeup
from wakeful.wakeups.notices import alert, alert_of_change
from wakeful.wakeups.policy import policy_of
from wakeful.wakeups.transitions import Step
from wakeful.words import sentences

logger = logging.getLogger(__name__)

Run = Execution.Status

TOLD = "orphaned"


def tell_followers(now: datetime) -> bool:
    """Act on one leader's ending, inside a transaction. False if other pollers have them all."""
    if not (ending := LeaderEnding.objects.select_for_update(skip_locked=True).first()):
        return False
    active = Wakeup.objects.all().active().filter(after=ending.wakeup_id)
    if followers := list(active.locked()):
        try:
            with transaction.atomic():
                _tell_of(ending, followers, now)
        except Exception as error:
            if is_outage(error):
                raise
            for follower in active.all():  # The try may have changed them in memory.
                _give_up_telling(follower, error, now)
    ending.delete()
    return True


@transaction.atomic
def tell_all_followers(now: datetime) -> None:
    """Do now what the poller would do next, so that a plan can show it."""
    while tell_followers(now):
        pass


def _tell_of(ending: LeaderEnding, followers: list[Wakeup], now: datetime) -> None:
    if not (leader := Wakeup.objects.filter(pk=ending.wakeup_id).first()):
        return
    # In this order, every run that has ended is told of before its followers give up.
    is_over = has_ended(leader)
    ended = LeaderEnding.objects.filter(wakeup_id=leader.id).values_list("message_id", flat=True)
    for message_id in filter(None, ended if is_over else [ending.message_id]):
        _tell_result(leader, message_id, followers, now)
    if is_over:
        listening = [each for each in followers if each.listens]
        _commit_each(listening, lambda each: _without(leader, each, now), now)


def _commit_each(
    followers: Sequence[Wakeup], step_of: Callable[[Wakeup], Step], now: datetime
) -> None:
    work = transaction.atomic(lambda some: commit([step_of(each) for each in some], now))
    isolating(followers, work, lambda each, error: _give_up_telling(each, error, now))


def _give_up_telling(follower: Wakeup, error: Exception, now: datetime) -> None:
    logger.error("Set aside", exc_info=error, extra={"ids": {"wakeup": follower.id}})
    news = f"could not be set off by {follower.after}, which it follows. {summary_of(error)}"
    if_possible(lambda: announce([alert(follower, news, now, Severity.FAILURE)]))


def has_ended(wakeup: Wakeup) -> bool:
    """True once the wake-up and all its runs have ended."""
    return not (wakeup.is_active or Execution.objects.unfinished_of([wakeup.id]).exists())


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
    data["finding"] = leader.finding  # The reply may be only UNCHANGED.
    data["done"] = leader.ending == Ending.DONE and leader.last_message_id == message_id
    awaiting = [
        e for e in followers if e.listens and e.after_result in (run.status, AfterResult.ANY)
    ]
    waiting = isolating(
        awaiting,
        lambda some: [each for each in some if fits(each.match, data)],
        lambda each, error: _give_up_telling(each, error, now),
    )
    event = Event(name=f"{leader.id}.{run.status}", depth=run.depth + 1, received_at=now)
    event.allowed_tools, event.from_outside = run.allowed_tools, run.from_outside
    # A run that is retried may end again, with the same result.
    event.sent_as, event.matched = f"{message_id} {run.status}", [each.id for each in waiting]
    if store_once(event, data, [leader.conversation_id], sender=leader.id)[1]:
        _commit_each(waiting, lambda each: transitions.hear(each, event, now), now)


def _without(leader: Wakeup, follower: Wakeup, now: datetime) -> Step:
    """End the follower, unless it has a time of its own or a retry could still set it off."""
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
    return idle._replace(posts=[alert_of_change(follower, news, now)], changes=[change])


def _unfollow(follower: Wakeup) -> None:
    """Make the follower an ordinary series, which ends with its rule."""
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


def awaiting_in(conversation_ids: Collection[str]) -> list[str]:
    return [id for (id,) in queries.awaiting_replies(conversation_ids)] if conversation_ids else []


def lock_awaiting(conversation_id: str) -> list[Wakeup]:
    return queries.lock_affected([], surely=awaiting_in([conversation_id]))


def end_answered(locked: Sequence[Wakeup], messages: Sequence[Message], now: datetime) -> None:
    said = [each for each in messages if each.origin in (Message.CHAT, Message.REPLY)]
    steps = []
    for wakeup in (each for each in locked if each.unless_reply is not None):
        if reply := next((each for each in said if _answers(wakeup, each)), None):
            steps.append(transitions.end(wakeup, Ending.REPLIED, reply.author_name, now))
    commit(steps, now)


def _answers(wakeup: Wakeup, message: Message) -> bool:
    if not wakeup.is_active:
        return False
    threads = {wakeup.thread_id, wakeup.last_message_id or wakeup.thread_id}
    if message.conversation_id != wakeup.conversation_id or message.thread_id not in threads:
        return False
    if wakeup.unless_reply:
        return message.author_name in wakeup.unless_reply
    return bool(message.author and not message.author.is_agent)
