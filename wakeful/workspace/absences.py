"""Telling of an agent whose runs wait because no worker pulls them, and of its return."""

from datetime import datetime

from django.db import transaction

from wakeful.accounts.models import Agent
from wakeful.accounts.models.agent import WORKER_GONE_AFTER
from wakeful.conversations.chat.posting import OWNER, About, Severity, notice
from wakeful.conversations.models import Conversation, Execution
from wakeful.notifications.models import StandingAlert
from wakeful.notifications.outbox import announce
from wakeful.runners.base import PullRunner


def report_absences(now: datetime) -> None:
    for agent in Agent.objects.active().filter(runner=PullRunner.name):
        told = StandingAlert.objects.filter(subject__startswith=f"absent {agent.pk} ")
        if warning := agent.worker_warning(now):
            for here, person in _waiting_for(agent, now).items():
                _tell(f"absent {agent.pk} {here} {person}", warning, now, is_back=False)
        else:
            for subject in told.values_list("subject", flat=True):
                _tell(subject, f"A worker of {agent} is asking for work again.", now, is_back=True)


def _waiting_for(agent: Agent, now: datetime) -> dict[str, int]:
    """The conversations to tell, each with a person. The agent's home stands for its users."""
    runs = Execution.objects.queued().filter(agent=agent, created_at__lt=now - WORKER_GONE_AFTER)
    shared = runs.filter(conversation_key=None).order_by().values_list("conversation", "requester")
    waiting = {here: person or OWNER for here, person in shared.distinct()}
    return (
        waiting | {agent.home.id: OWNER}
        if runs.exclude(conversation_key=None).exists()
        else waiting
    )


def _tell(subject: str, text: str, now: datetime, *, is_back: bool) -> None:
    *_, here, person = subject.split()
    its_alerts = StandingAlert.objects.filter(subject__startswith=subject.removesuffix(person))
    if not is_back and its_alerts.exists():
        return
    with transaction.atomic():
        if is_back:
            is_news = bool(its_alerts.delete()[0])
        else:
            is_news = StandingAlert.objects.get_or_create({"told_at": now}, subject=subject)[1]
        if is_news and Conversation.objects.open().filter(pk=here).exists():
            about = About(Severity.SUCCESS if is_back else Severity.FAILURE)
            announce([notice(here, None, text, now, int(person), about)])
