"""`unless_reply`: a wake-up ends when the reply that it would chase comes first."""

from collections.abc import Collection, Sequence
from datetime import datetime

from wakeful.conversations.models import Message
from wakeful.wakeups import queries, transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Ending, Wakeup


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
