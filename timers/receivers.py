"""A timer ends with its conversation, and with the person it speaks for."""

from typing import Any

from django.dispatch import receiver

from timers.models import Timer
from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import conversation_dissolved, member_left
from wakeful.wakeups.lifecycle import end_all


@receiver(member_left)
def end_with_its_person(conversation: Conversation, principal: Principal, **kwargs: Any) -> None:
    theirs = Timer.objects.all().filter(conversation=conversation, author=principal)
    end_all(theirs, f"It speaks for {principal}, who has left the conversation.")


@receiver(conversation_dissolved)
def end_with_its_conversation(conversation: Conversation, **kwargs: Any) -> None:
    end_all(Timer.objects.all().filter(conversation=conversation), "Its conversation has ended.")
