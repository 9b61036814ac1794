"""A schedule ends with its conversation, and when its creator leaves."""

from typing import Any

from django.dispatch import receiver

from schedules.models import Schedule
from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import conversation_dissolved, member_left
from wakeful.wakeups.lifecycle import end_all


@receiver([member_left, conversation_dissolved])
def end_with_either(
    conversation: Conversation, principal: Principal | None = None, **kwargs: Any
) -> None:
    here = Schedule.objects.all().filter(conversation=conversation)
    if principal:
        end_all(here.filter(created_by=principal), f"Its creator, {principal}, has left.")
    else:
        end_all(here, "Its conversation has ended.")
