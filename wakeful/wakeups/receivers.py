from typing import Any

from django.dispatch import receiver

from wakeful.conversations.models import Execution
from wakeful.conversations.signals import executions_ended
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.policy import POLICIES


@receiver(executions_ended)
def finish_what_awaited_them(executions: list[Execution], **kwargs: Any) -> None:
    for execution in executions:
        policy = POLICIES.get(execution.triggered_by)
        if policy and policy.awaits_execution:
            failed = execution.status == Execution.Status.FAILED
            waiting = Wakeup.objects.filter(pk=execution.message.wakeup_id, status=Status.FIRING)
            waiting.update(status=Status.FAILED if failed else Status.FIRED, reason=execution.error)
