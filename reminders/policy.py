from django.conf import settings

from reminders.caps import Caps
from reminders.inputs import ReminderChanges, ReminderInput
from reminders.models import Reminder
from reminders.serializers import ReminderSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.rosters import Roster, Seat
from wakeful.errors import Forbidden
from wakeful.timing import Once
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import Bounds, Policy

SELF_ONLY = "An agent's reminders are for that agent, and operators, to set and change."


class ReminderPolicy(Policy[Reminder]):
    model = Reminder
    id_prefix = "rem"
    tool_group = ToolGroup.REMINDERS
    category = "Reminders"
    serializer = ReminderSerializer
    fields = ReminderInput
    changes = ReminderChanges
    text_field = "message"
    when_fields = ("delay_seconds", "fire_at")
    rule_types = (Once.type,)
    needs_approval = False
    awaits_execution = True

    def label(self, wakeup: Wakeup) -> str:
        return f"[Reminder {wakeup.id}]"

    def bounds(self) -> Bounds:
        return Bounds(
            (settings.WAKEFUL_REMINDER_MIN_SECONDS, settings.WAKEFUL_REMINDER_MAX_SECONDS)
        )

    def author_for(self, caller: Caller, wakeup: Wakeup, roster: Roster) -> int:
        return int(wakeup.agent_id)

    def depends_on(self, wakeup: Wakeup) -> tuple[int | None, ...]:
        return (wakeup.agent_id,)

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Seat]:
        return roster.seats_of(wakeup.agent_id)

    def check_caps(self, wakeup: Wakeup) -> None:
        assert wakeup.agent
        here = wakeup.conversation
        Caps(wakeup.agent, [here]).take(here, is_new=wakeup._state.adding)

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if not caller.is_operator and wakeup.agent_id != caller.principal.pk:
            raise Forbidden(SELF_ONLY)
