from django.conf import settings

from timers.models import Timer
from timers.serializers import TimerSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.conversations.callers import Caller
from wakeful.errors import Forbidden
from wakeful.wakeups.guards import SHARED, author_is_a_member
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.policy import ConversationPolicy, register


class TimerPolicy(ConversationPolicy[Timer]):
    model = Timer
    id_prefix = "tmr"
    category = "Timers"
    guards = (author_is_a_member, *SHARED)
    serializer = TimerSerializer
    tool_group = ToolGroup.TASK_COLLABORATION
    gives_up_as = Status.CANCELLED

    def label(self, wakeup: Wakeup) -> str:
        return f"[{settings.WAKEFUL_TIMER_TAG} {wakeup.id}]"

    def discussion_seconds(self, wakeup: Wakeup) -> int:
        return wakeup.discussion_seconds or settings.WAKEFUL_DISCUSSION_SECONDS

    def most_active(self) -> int:
        return settings.WAKEFUL_TIMER_MAX_ACTIVE

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if caller.agent and wakeup.created_by_id != caller.principal.pk:
            raise Forbidden("An agent may change only the timers that it set.")


policy = register(TimerPolicy())
