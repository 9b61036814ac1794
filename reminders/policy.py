from django.conf import settings

from reminders.models import Reminder
from reminders.serializers import ReminderSerializer
from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster, Seat
from wakeful.errors import Forbidden, OverLimit
from wakeful.wakeups.guards import SHARED, author_is_a_member, autonomy_is_on
from wakeful.wakeups.models import Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import Policy, register

SELF_ONLY = "An agent's reminders are for that agent, and operators, to set, list and cancel."


class ReminderPolicy(Policy[Reminder]):
    model = Reminder
    id_prefix = "rem"
    category = "Reminders"
    guards = (author_is_a_member, autonomy_is_on, *SHARED)
    serializer = ReminderSerializer
    needs_approval = False
    awaits_execution = True

    def label(self, wakeup: Wakeup) -> str:
        return f"[Reminder {wakeup.id}]"

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Seat]:
        return roster.seats_of(wakeup.agent_id)

    def check_caps(self, wakeup: Wakeup) -> None:
        active = Reminder.objects.all().active().filter(agent=wakeup.agent_id)
        if active.count() >= (cap := settings.WAKEFUL_REMINDER_MAX_PENDING):
            raise OverLimit(
                f"{wakeup.agent} has {cap} pending reminders, the most allowed. Cancel one first."
            )

    def visible_to(self, caller: Caller) -> WakeupQuerySet[Reminder]:
        reminders = Reminder.objects.all()
        return reminders if caller.is_operator else reminders.filter(agent=caller.principal.pk)

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if not caller.is_operator and wakeup.agent_id != caller.principal.pk:
            raise Forbidden(SELF_ONLY)


policy = register(ReminderPolicy())
