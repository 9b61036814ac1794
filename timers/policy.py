from django.conf import settings
from django.db.models import Q

from timers.models import Timer
from wakeful.accounts.models import ToolGroup
from wakeful.conversations.callers import Caller
from wakeful.errors import Forbidden
from wakeful.wakeups.guards import author_is_a_member
from wakeful.wakeups.models import Status, Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import Policy, register


class TimerPolicy(Policy[Timer]):
    model = Timer
    id_prefix = "tmr"
    guards = (author_is_a_member,)
    gives_up_as = Status.CANCELLED

    def label(self, wakeup: Wakeup) -> str:
        return f"[{settings.WAKEFUL_TIMER_TAG} {wakeup.id}]"

    def discussion_seconds(self, wakeup: Wakeup) -> int:
        return wakeup.discussion_seconds or settings.WAKEFUL_DISCUSSION_SECONDS

    def visible_to(self, caller: Caller) -> WakeupQuerySet[Timer]:
        """An agent sees those where it is working, and with its lasting key also its own."""
        caller.must_have(ToolGroup.TASK_COLLABORATION)
        timers = Timer.objects.all().filter(caller.memberships())
        if caller.agent:
            return timers.filter(Q(conversation=caller.working_in) | Q(created_by=caller.principal))
        return timers

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if caller.agent and wakeup.created_by_id != caller.principal.pk:
            raise Forbidden("An agent may change only the timers that it set.")


policy = register(TimerPolicy())
