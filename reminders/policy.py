"""The limits and permissions that are particular to reminders."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings

from reminders import queries
from reminders.models import Reminder
from reminders.serializers import ReminderChanges, ReminderInput, ReminderSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.auth.callers import Caller
from wakeful.conversations.rosters import Participant, Roster
from wakeful.db import clock
from wakeful.errors import Forbidden, OverLimit
from wakeful.timing import Once
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.policy import Bounds, KindRights, Policy

SELF_ONLY = "An agent's reminders are for that agent, and operators, to set and change."


class ReminderPolicy(Policy[Reminder]):
    model = Reminder
    id_prefix = "rem"
    rights = KindRights.by_tools(
        Reminder.KIND,
        ToolGroup.REMINDERS,
        create="set_reminder",
        edit="edit_reminder",
        read="list_reminders",
        cancel="cancel_reminder",
    )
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

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Participant]:
        return roster.with_id(wakeup.agent_id)

    def over_caps(self, wakeups: Sequence[Wakeup]) -> dict[str, OverLimit]:
        """Apply the caps to each keyed conversation separately, and to all others together."""
        most_active = settings.WAKEFUL_REMINDER_MAX_PENDING
        most_recent = settings.WAKEFUL_REMINDER_MAX_PER_DAY
        (active, recent), refusals = _counts(wakeups), {}
        for each in wakeups:
            place = each.conversation_id if each.conversation.key else None
            who, is_new = "This conversation" if place else each.agent, each._state.adding
            if is_new and recent[place] >= most_recent:
                detail = f"{who} has set {most_recent} reminders in 24 hours, the most allowed."
                refusals[each.id] = OverLimit(detail)
            elif active[place] >= most_active:
                detail = f"{who} has {most_active} pending reminders, the most allowed."
                refusals[each.id] = OverLimit(f"{detail} Cancel one first.")
            else:
                active[place] += 1
                recent[place] += is_new
        return refusals

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        if not caller.is_operator and wakeup.agent_id != caller.principal.pk:
            raise Forbidden(SELF_ONLY)


def _counts(reminders: Sequence[Wakeup]) -> tuple[Counter[str | None], Counter[str | None]]:
    """Count one agent's active reminders, and those set in the last 24 hours, by place.

    A place is a keyed conversation's id, or None for all other conversations. Only the places of
    `reminders` are counted.
    """
    since = clock.now() - timedelta(hours=24)
    keyed = [each.conversation_id for each in reminders if each.conversation.key]
    rows = queries.counts_in(keyed, since) if keyed else []
    if len(keyed) < len(reminders):
        others = queries.counts_outside_keyed(int(reminders[0].agent_id), since)
        rows += [(None, *counts) for _, *counts in others]
    active, recent = Counter[str | None](), Counter[str | None]()
    for place, its_active, its_recent in rows:
        active[place] += its_active
        recent[place] += its_recent
    return active, recent
