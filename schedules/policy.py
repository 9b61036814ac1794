"""The limits, responders and catch-up window that are particular to schedules."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings

from schedules.models import Schedule
from schedules.requests import understand_edit
from schedules.serializers import RULE_FIELDS, ScheduleChanges, ScheduleInput, ScheduleSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Values
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import check_addressee
from wakeful.conversations.rosters import Participant, Roster
from wakeful.errors import OverLimit, about
from wakeful.timing import RULE_TYPES
from wakeful.wakeups.models import Overlap, Wakeup
from wakeful.wakeups.policy import Bounds, KindRights, Policy, over_conversation_cap

DAY, LEAST_CATCH_UP, MOST_CATCH_UP = timedelta(days=1), timedelta(hours=1), timedelta(days=7)


class SchedulePolicy(Policy[Schedule]):
    model = Schedule
    id_prefix = "sch"
    id_length = 6  # People type these ids in chat commands.
    rights = KindRights.by_tools(
        Schedule.KIND,
        ToolGroup.SCHEDULER,
        create="schedule",
        edit="edit_schedule",
        read="list_schedules",
        cancel="cancel_schedule",
    )
    category = "Scheduled"
    serializer = ScheduleSerializer
    fields = ScheduleInput
    defaults = {"overlap": Overlap.SKIP.value}
    changes = ScheduleChanges
    when_fields = RULE_FIELDS
    rule_types = tuple(RULE_TYPES)
    needs_an_alias = True

    def label(self, wakeup: Wakeup) -> str:
        return f"[Schedule {wakeup.id}]"

    def bounds(self) -> Bounds:
        return Bounds(least_gap=settings.WAKEFUL_SCHEDULE_MIN_GAP_SECONDS)

    def author_for(self, caller: Caller, wakeup: Wakeup, roster: Roster) -> int:
        return caller.principal.pk

    def interpret(self, wakeup: Wakeup, edit: Values, now: datetime) -> tuple[Values, list[str]]:
        return understand_edit(wakeup, edit, now)

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Participant]:
        """Return the agents that the schedule wakes.

        With no mention and no lead, that is the agent that set it. Failing that, a silent schedule
        wakes the conversation's only agent, since no person would ever see its message.
        """
        if wakeup.notify_only:
            return []
        if wakeup.mentions or roster.lead_id:
            return roster.responders(wakeup.mentions)
        agents = [participant for participant in roster.by_id.values() if participant.is_agent]
        creator = [participant for participant in agents if participant.id == wakeup.created_by_id]
        return creator or (agents if wakeup.silent and len(agents) == 1 else [])

    def catch_up_seconds(self, wakeup: Wakeup, roster: Roster, due_at: datetime) -> int:
        if wakeup.catch_up_seconds is not None:
            return wakeup.catch_up_seconds
        if not wakeup.recurring:
            return settings.WAKEFUL_SCHEDULE_GRACE_SECONDS
        if settings.WAKEFUL_SCHEDULE_CATCH_UP_SECONDS is not None:
            return settings.WAKEFUL_SCHEDULE_CATCH_UP_SECONDS
        # The window is wider for a rare job, whose next time is far off, and for a folder's job,
        # since a laptop sleeps at night.
        gap = wakeup.rule.smallest_gap(due_at)
        window = gap / 2 if gap > DAY or roster.directory else LEAST_CATCH_UP
        return int(min(max(window, LEAST_CATCH_UP), MOST_CATCH_UP).total_seconds())

    def check_text(self, wakeup: Wakeup, roster: Roster) -> None:
        with about("text"):
            check_addressee(wakeup.text, roster)

    def over_caps(self, wakeups: Sequence[Wakeup]) -> dict[str, OverLimit]:
        return over_conversation_cap(wakeups, settings.WAKEFUL_SCHEDULE_MAX_ACTIVE)

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        """Allow any member, since a schedule belongs to its conversation."""
