"""Wake-ups that react to another wake-up's run (`after`), or to a reply (`unless_reply`)."""

import logging
from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from django.db import transaction

from wakeful.conversations.models import Execution, Message
from wakeful.conversations.posting import Severity
from wakeful.db.faults import if_possible, is_outage, isolating, summary_of
from wakeful.events.inputs import fits
from wakeful.events.models import Event
from wakeful.events.queries import store_once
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

ORPHANED = "orphaned"
"""The action of the Change which records that a follower was alerted to its leader's end."""


def tell_followers(now: datetime) -> bool:
    """Pass one leader's ending on to its followers. Call this inside a transaction.

    Return False if there is no ending that another poller has not locked.
    """
    ending = LeaderEnding.objects.select_for_update(skip_locked=True).first()
    if not ending:
        return False
    active = Wakeup.objects.all().active().filter(after=ending.wakeup_id)
    if followers := list(active.locked()):
        try:
            with transaction.atomic():
                _tell_of(ending, followers, now)
        except Exception as error:
            if is_outage(error):
                raise
            for follower in active.all():  # Reload them: the failed attempt may have changed them.
                _give_up_telling(follower, error, now)
    ending.delete()
    return True


@transaction.atomic
def tell_all_followers(now: datetime) -> None:
    """Pass on all endings without waiting for the poller, so that a plan can show their effect."""
    while tell_followers(now):
        pass


def _tell_of(ending: LeaderEnding, followers: list[Wakeup], now: datetime) -> None:
    leader = Wakeup.objects.filter(pk=ending.wakeup_id).first()
    if not leader:
        return
    # Check this first, so that followers hear of every ended run before they are ended themselves.
    is_over = has_ended(leader)
    ended = LeaderEnding.objects.filter(wakeup_id=leader.id).values_list("message_id", flat=True)
    for message_id in filter(None, ended if is_over else [ending.message_id]):
        _tell_result(leader, message_id, followers, now)
    if is_over:
        listening = [each for each in followers if each.listens]
        _commit_each(listening, lambda each: _after_leader_ended(leader, each, now), now)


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
    """Send the followers one event for a message's runs, once the last of them has ended."""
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
        "execution": run.id,
        "reply": run.reply,
        "error": run.error,
        "finding": leader.finding,  # The reply may say only UNCHANGED.
        "done": leader.ending == Ending.DONE and leader.last_message_id == message_id,
    }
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
    # A retried run may end again with the same result. `sent_as` makes that a duplicate.
    event.sent_as, event.matched = f"{message_id} {run.status}", [each.id for each in waiting]
    _, is_new = store_once(event, data, [leader.conversation_id], sender=leader.id)
    if is_new:
        _commit_each(waiting, lambda each: transitions.hear(each, event, now), now)


def _after_leader_ended(leader: Wakeup, follower: Wakeup, now: datetime) -> Step:
    """End the follower, unless it has a time of its own or a retry of the leader could fire it."""
    idle = Step(follower, follower.progress)
    if follower.heard and not follower.recurring:
        return idle
    reason = sentences(f"It follows {leader.id}, which has ended", leader.reason)
    failed = _run_to_retry(leader) if follower.after_result == AfterResult.SUCCEEDED else None
    if not failed and follower.recurring and follower.rule_at:
        _unfollow(follower)
    if not (failed or (follower.after and _has_its_own_time(follower))):
        return transitions.lose_leader(follower, reason, now)
    if follower.changes.filter(action=ORPHANED, note__contains=leader.id).exists():
        return idle
    news = (
        f"waits for {leader.id} to succeed, and that has failed. Say `!retry {failed.id}`, or "
        f"`!cancel {follower.id}`."
        if failed
        else f"will fire only at its own time. {reason}"
    )
    change = Change(wakeup=follower, action=ORPHANED, note=reason, at=now)
    return idle._replace(posts=[alert_of_change(follower, news, now)], changes=[change])


def _unfollow(follower: Wakeup) -> None:
    """Make the follower an ordinary series, which ends with its rule."""
    follower.after = follower.match = follower.debounce_seconds = None
    follower.save(update_fields=["after", "match", "debounce_seconds"])


def _run_to_retry(leader: Wakeup) -> Execution | None:
    failed = Execution.objects.filter(message=leader.last_message_id, status=Run.FAILED)
    return failed.first() if leader.status != Status.CANCELLED else None


def _has_its_own_time(follower: Wakeup) -> bool:
    """Return whether someone chose a time for the follower.

    The default deadline, which is as far ahead as the kind allows, does not count.
    """
    ahead = policy_of(follower).bounds().ahead
    if follower.recurring or not ahead:
        return bool(follower.rule_at)
    set_at = follower.rule_read_at or follower.created_at
    return ((follower.rule_at or set_at) - set_at).total_seconds() < ahead[1]


def awaiting_in(conversation_ids: Collection[str]) -> list[str]:
    return [id for (id,) in queries.awaiting_replies(conversation_ids)] if conversation_ids else []


def lock_awaiting(conversation_id: str) -> list[Wakeup]:
    return queries.lock_affected([], surely=awaiting_in([conversation_id]))


def end_answered(locked: Sequence[Wakeup], messages: Sequence[Message], now: datetime) -> None:
    """End the `unless_reply` wake-ups that one of these messages replies to."""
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
