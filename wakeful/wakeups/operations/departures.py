"""What becomes of wake-ups when a member leaves, or their conversation ends."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation, Discussion, Execution
from wakeful.conversations.posting import OWNER, About, Severity
from wakeful.conversations.queries import lock_conversation
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.db import clock
from wakeful.notifications.outbox import NOBODY, Push, announce, push_summaries, push_to_people
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import audit_endings, commit
from wakeful.wakeups.models import ACTIVE, Ending, Status, Wakeup
from wakeful.wakeups.notices import alert_of_change
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.words import counted, listed

MOST_NAMED = 10
LOSS = About(Severity.WARNING, page="timers", is_of_a_change=True)


def lock_unfinished(conversations: Sequence[Conversation]) -> list[Wakeup]:
    """Lock the unfinished wake-ups, discussions and runs of locked conversations.

    Return the wake-ups. Taking all locks first keeps the lock order in an operation of many steps.
    """
    runs = Execution.objects.unfinished().filter(conversation__in=conversations)
    here = Wakeup.objects.all().filter(conversation__in=conversations)
    is_unfinished = Q(status__in=[*ACTIVE, Status.FIRING]) | Q(pk__in=runs.values("wakeup_id"))
    wakeups = list(here.filter(is_unfinished).locked())
    discussions = Discussion.objects.filter(conversation__in=conversations)
    list(discussions.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    list(runs.locked().values_list("id"))
    return wakeups


def follow_member(conversation: Conversation, locked: Sequence[Wakeup], gone: Principal) -> None:
    """Move, pause or end the wake-ups that depend on a member who has left.

    Nothing may be posted in a former member's name, or sent to them.
    """
    roster, now, steps = roster_of(conversation.id), clock.now(), []
    for wakeup in locked:
        if not wakeup.is_active or (wakeup.agent_id == gone.pk and _move_home(wakeup, roster)):
            continue
        proposed = wakeup.proposal["edits"] if wakeup.proposal else []
        if _has_only_edited(wakeup, gone, roster):
            creator = roster.by_id[wakeup.created_by_id or 0]  # Alerts go back to the creator.
            wakeup.requester_id = None if creator.is_agent else creator.id
            wakeup.save(update_fields=["requester"])
            steps.append(transitions.lose_author(wakeup, gone.name, now))
        elif _ends_without(wakeup, gone, roster):
            steps.append(transitions.end(wakeup, Ending.MEMBER_LEFT, gone.name, now))
        elif gone.pk == wakeup.offered_to or any(
            gone.pk in (edit["editor"], edit["author"]) for edit in proposed
        ):
            steps.append(transitions.reject(wakeup, Ending.MEMBER_LEFT, gone.name, now))
    commit(steps, now)
    audit_endings([step.wakeup for step in steps if not step.wakeup.is_active])
    conversation.wakeups.filter(requester=gone).update(requester=None)


def pause_those_mentioning(locked: Sequence[Wakeup], names: Collection[str]) -> None:
    """Pause the wake-ups that mention any of these agents or teams, if that one has left."""
    waking = [each for each in locked if each.is_active and not each.notify_only]
    rosters, now, steps = rosters_for(waking), clock.now(), []
    for wakeup in waking:
        roster = rosters[wakeup.conversation_id]
        gone = [name for name in wakeup.mentions if name in names and name not in roster]
        if gone:
            steps.append(transitions.lose_agent(wakeup, gone[0], now))
    commit(steps, now)


def answered_by(locked: Sequence[Wakeup], agent: Principal) -> list[Wakeup]:
    """Find the wake-ups that wake the agent without a mention, as the lead or the only agent."""
    rosters = rosters_for(locked)
    return [
        each
        for each in locked
        if not (each.mentions or each.notify_only or each.agent_id)
        and agent.pk
        in [s.id for s in policy_of(each).responders(each, rosters[each.conversation_id])]
    ]


def alert_of_those_left_alone(wakeups: Sequence[Wakeup], gone: Principal) -> None:
    """Alert about wake-ups that now wake no agent. A silent one would otherwise look healthy."""
    rosters, news = rosters_for(wakeups), f"wakes no agent any more, since {gone} has left."
    alone = [w for w in wakeups if not policy_of(w).responders(w, rosters[w.conversation_id])]
    announce([alert_of_change(each, news, clock.now()) for each in alone if each.is_active])


def end_with_conversation(locked: Sequence[Wakeup]) -> None:
    """End the wake-ups, and alert the conversation's channels, as it may have no person left."""
    now, active = clock.now(), [each for each in locked if each.is_active]
    commit([transitions.end(each, Ending.DISSOLVED, "", now) for each in active], now)
    audit_endings(active)
    push_summaries(
        [(NOBODY, each.conversation_id, each) for each in active], _conversation_ended, now
    )


@contextmanager
def telling_of_losses(
    conversation: Conversation, actor: Principal | None, how: str
) -> Iterator[None]:
    """Notify each person but the actor whose wake-ups end in this block, even a former member.

    `how` follows "by" in the message, as in "by deleting the conversation ops".
    """
    with transaction.atomic():
        lock_conversation(conversation.id)
        active = Wakeup.objects.all().active().filter(conversation=conversation)
        people = dict(active.values_list("id", "requester"))
        yield
        lost = Wakeup.objects.filter(pk__in=people, status=Status.CANCELLED)
        items = [(people[each.id] or OWNER, each) for each in lost]
        tell_of_losses(items, actor, how)


def tell_of_losses(lost: Sequence[tuple[int, Wakeup]], actor: Principal | None, how: str) -> None:
    """Push one notification to each person, listing their wake-ups that someone else has ended."""

    def summary(theirs: Sequence[Wakeup]) -> Push:
        names = listed([each.name or each.id for each in theirs[:MOST_NAMED]])
        more = f" and {len(theirs) - MOST_NAMED} more" if theirs[MOST_NAMED:] else ""
        text = (
            f"{actor or 'Wakeful'} has ended {counted(len(theirs), 'wake-up')} of yours, by {how}"
        )
        return Push(f"{text}: {names}{more}.", LOSS)

    owner, actor_id = Principal.objects.owner().pk, actor and actor.pk
    others = [each for each in lost if (owner if each[0] == OWNER else each[0]) != actor_id]
    push_to_people(others, summary, clock.now())


def _conversation_ended(ended: Sequence[Wakeup]) -> Push:
    lost = counted(len(ended), "wake-up")
    text = f"The conversation {ended[0].conversation} has ended, and with it {lost}."
    return Push(text, LOSS)


def _has_only_edited(wakeup: Wakeup, gone: Principal, roster: Roster) -> bool:
    """Return whether the leaver became the author of a wake-up that a remaining member created."""
    creator = roster.by_id.get(wakeup.created_by_id or 0)
    if not creator or wakeup.author_id != gone.pk:
        return False
    return (
        not creator.is_agent
        or wakeup.changes.filter(actor=gone, action__in=["edited", "handed on"]).exists()
    )


def _ends_without(wakeup: Wakeup, gone: Principal, roster: Roster) -> bool:
    """Return whether the wake-up must end now that this member has left.

    One that an agent set for the leaver passes to the owner instead, if the owner is a member.
    """
    if gone.pk in policy_of(wakeup).depends_on(wakeup):
        return True
    asked_for_it = wakeup.requester_id == gone.pk and not wakeup.agent_id
    return asked_for_it and Principal.objects.owner().pk not in roster.by_id


def _move_home(reminder: Wakeup, roster: Roster) -> bool:
    """Move a reminder to its agent's home if that is safe, and return whether it moved.

    It stays if anyone in the home could not read it here, if it was set in a folder, or if it waits
    for events or has followers.
    """
    home = Conversation.objects.filter(home_of=reminder.agent_id).first()
    is_tied = reminder.takes_events or queries.followed([reminder.id])
    if not home or reminder.conversation.directory or is_tied:
        return False
    readers = roster_of(home.id).by_id.keys()
    if not readers <= {reminder.agent_id, *roster.by_id}:
        return False
    reminder.conversation, reminder.thread_id = home, None
    reminder.requester_id = reminder.requester_id if reminder.requester_id in readers else None
    reminder.name = None if reminder.namesake(reminder.name) else reminder.name
    reminder.save(update_fields=["conversation", "thread_id", "requester", "name"])
    return True
