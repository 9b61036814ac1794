from typing import Any

from django.db.models import F
from django.dispatch import receiver

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.signals import agent_added, principal_removed
from wakeful.conversations.membership import create_home, leave_all
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers, executions_ended


@receiver(agent_added)
def give_it_a_home(agent: Agent, **kwargs: Any) -> None:
    create_home(agent)


@receiver(principal_removed)
def take_it_out_of_conversations(principal: Principal, **kwargs: Any) -> None:
    leave_all(principal)


@receiver(executions_ended)
def tell_their_coordinators(executions: list[Execution], **kwargs: Any) -> None:
    for member in executions:
        if member.team and not member.coordinates:
            waiting = Execution.objects.filter(message=member.message_id, waits_for__gt=0)
            waiting.update(waits_for=F("waits_for") - 1)
            dispatchers.ring()
