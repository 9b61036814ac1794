"""How reminders follow what happens to their agent."""

from typing import Any

from django.dispatch import receiver

from reminders.models import Reminder
from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.conversations.signals import conversation_dissolved, member_left
from wakeful.wakeups import lifecycle


@receiver([member_left, conversation_dissolved])
def retreat(conversation: Conversation, principal: Principal | None = None, **kwargs: Any) -> None:
    """A reminder that loses its conversation moves to its agent's home, and ends with that."""
    here = Reminder.objects.all().active().filter(conversation=conversation)
    if principal:
        here = here.filter(agent=principal.pk)
    for home in Conversation.objects.filter(home_of__in=here.values("agent")):
        here.filter(agent=home.home_of_id).update(conversation=home, thread_id=None)
    lifecycle.end_all(here, "Its agent was removed.")
