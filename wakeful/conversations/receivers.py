from typing import Any

from django.dispatch import receiver

from wakeful.accounts.models import Agent, Principal
from wakeful.accounts.signals import agent_added, principal_removed
from wakeful.conversations.membership import create_home, leave_all


@receiver(agent_added)
def give_it_a_home(agent: Agent, **kwargs: Any) -> None:
    create_home(agent)


@receiver(principal_removed)
def take_it_out_of_conversations(principal: Principal, **kwargs: Any) -> None:
    leave_all(principal)
