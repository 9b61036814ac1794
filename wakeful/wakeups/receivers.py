"""How wake-ups of every kind follow what happens in their conversations."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver
from django.utils import timezone

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.signals import agent_changed
from wakeful.conversations.models import Conversation, Execution, Message
from wakeful.conversations.posting import Post
from wakeful.conversations.signals import executions_ended, member_left, posted, roster_changed
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load
from wakeful.wakeups import lifecycle
from wakeful.wakeups.aftermath import follow_up
from wakeful.wakeups.models import Wakeup


@receiver(executions_ended)
def follow_their_executions(executions: list[Execution], **kwargs: Any) -> None:
    follow_up(executions, timezone.now())


@receiver(agent_changed)
def follow_their_agent(agent: Agent, **kwargs: Any) -> None:
    its_own = Q(agent=agent) | Q(agent=None, conversation__in=agent.conversations.all())
    lifecycle.reconsider(Wakeup.objects.all().filter(its_own))


@receiver(roster_changed)
def follow_their_roster(conversation: Conversation, **kwargs: Any) -> None:
    lifecycle.reconsider(Wakeup.objects.all().filter(conversation=conversation))


@receiver(member_left)
def forget_who_asked(conversation: Conversation, principal: Principal, **kwargs: Any) -> None:
    """Or what is said here would still be sent to them."""
    conversation.wakeups.filter(requester=principal).update(requester=None)


@receiver(posted)
def end_those_replied_to(posts: Sequence[Post], **kwargs: Any) -> None:
    said = [post.message for post in posts if post.message.origin in (Message.CHAT, Message.REPLY)]
    if not said:
        return
    for wakeup in load(Wakeup, _awaiting_replies({each.conversation_id for each in said})):
        if reply := next((each for each in said if _replies_to(wakeup, each)), None):
            its_row = Wakeup.objects.all().filter(pk=wakeup.pk)
            lifecycle.end_all(its_row, f"{reply.author} replied first.")


@compiled
def _awaiting_replies(conversation_ids: set[str]) -> QuerySet[Any, Any]:
    waiting = Wakeup.objects.all().active().filter(unless_reply__isnull=False)
    return waiting.filter(conversation__in=conversation_ids).values_list(*columns(Wakeup))


def _replies_to(wakeup: Wakeup, message: Message) -> bool:
    threads = {wakeup.thread_id, wakeup.last_message_id or wakeup.thread_id}
    if message.conversation_id != wakeup.conversation_id or message.thread_id not in threads:
        return False
    if wakeup.unless_reply:
        return message.author_name in wakeup.unless_reply
    return bool(message.author and not message.author.is_agent)
