"""The limits and permissions that are particular to timers."""

from collections.abc import Sequence

from django.conf import settings

from timers.models import Timer
from timers.serializers import TimerChanges, TimerInput, TimerSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.auth.callers import Caller
from wakeful.conversations.rosters import Roster
from wakeful.errors import Forbidden, Invalid, OverLimit
from wakeful.timing import Cron, Once
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.policy import Bounds, KindRights, Policy, over_conversation_cap


class TimerPolicy(Policy[Timer]):
    model = Timer
    id_prefix = "tmr"
    rights = KindRights.by_tools(
        Timer.KIND,
        ToolGroup.TASK_COLLABORATION,
        create="timer_create",
        edit="timer_edit",
        read="timer_list",
        cancel="timer_cancel",
    )
    category = "Timers"
    serializer = TimerSerializer
    fields = TimerInput
    changes = TimerChanges
    when_fields = ("after_seconds", "at", "cron")
    rule_types = (Once.type, Cron.type)
    needs_autonomy = False
    gives_up_as = Status.CANCELLED

    def label(self, wakeup: Wakeup) -> str:
        return f"[{settings.WAKEFUL_TIMER_TAG} {wakeup.id}]"

    def bounds(self) -> Bounds:
        ahead = settings.WAKEFUL_TIMER_MIN_SECONDS, settings.WAKEFUL_TIMER_MAX_SECONDS
        return Bounds(ahead, settings.WAKEFUL_TIMER_MIN_GAP_SECONDS)

    def author_for(self, caller: Caller, wakeup: Wakeup, roster: Roster) -> int:
        return caller.person_in(roster).id

    def discussion_seconds(self, wakeup: Wakeup) -> int:
        return wakeup.discussion_seconds or settings.WAKEFUL_DISCUSSION_SECONDS

    def check_text(self, wakeup: Wakeup, roster: Roster) -> None:
        count, cap = len(wakeup.mentions), settings.WAKEFUL_TIMER_MAX_MENTIONS
        if count > cap:
            raise Invalid(f"A timer mentions at most {cap} members, not {count}.", "mentions")

    def over_caps(self, wakeups: Sequence[Wakeup]) -> dict[str, OverLimit]:
        return over_conversation_cap(wakeups, settings.WAKEFUL_TIMER_MAX_ACTIVE)

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if caller.agent and wakeup.created_by_id != caller.principal.pk:
            raise Forbidden("An agent may change only the timers that it set.")
