from django.conf import settings

from schedules.attendant import ScheduleAttendant
from schedules.models import Schedule
from schedules.serializers import ScheduleSerializer
from wakeful.accounts.models import ToolGroup
from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster, Seat
from wakeful.timing.words import duration_in_words
from wakeful.wakeups import guards
from wakeful.wakeups.models import Cause, Wakeup
from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.policy import ConversationPolicy, register
from wakeful.wakeups.verdicts import End, Miss, Verdict


def creator_is_a_member(occasion: Occasion) -> Verdict:
    """One with no recorded creator keeps working."""
    if occasion.wakeup.created_by_id not in (None, *occasion.roster.by_id):
        return End("Its creator has left the conversation.")
    return None


def within_catch_up(occasion: Occasion) -> Verdict:
    """Time that it was made to wait, by a hold or a retry, is not counted against it."""
    wakeup = occasion.wakeup
    if occasion.cause != Cause.RULE:
        return None
    window = wakeup.catch_up_seconds
    if window is None and wakeup.recurring:
        window = settings.WAKEFUL_SCHEDULE_CATCH_UP_SECONDS
    elif window is None:
        window = settings.WAKEFUL_SCHEDULE_GRACE_SECONDS
    waited = occasion.now - max(occasion.due_at, wakeup.look_at or occasion.due_at)
    if waited.total_seconds() <= max(window, guards.ON_TIME_SECONDS):
        return None
    late = duration_in_words((occasion.now - occasion.due_at).total_seconds())
    return Miss(f"It would have been {late} late, and may be {duration_in_words(window)} at most.")


class SchedulePolicy(ConversationPolicy[Schedule]):
    model = Schedule
    id_prefix = "sch"
    category = "Scheduled"
    attendant = ScheduleAttendant()
    id_length = 6  # They are typed in commands.
    needs_an_alias = True
    serializer = ScheduleSerializer
    tool_group = ToolGroup.SCHEDULER
    guards = (creator_is_a_member, guards.autonomy_is_on, within_catch_up, *guards.SHARED)

    def label(self, wakeup: Wakeup) -> str:
        return f"[Schedule {wakeup.id}]"

    def most_active(self) -> int:
        return settings.WAKEFUL_SCHEDULE_MAX_ACTIVE

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Seat]:
        """With no mention and no lead, an agent's schedule is for that agent."""
        if wakeup.notify_only:
            return []
        creator = [seat for seat in roster.seats_of(wakeup.created_by_id) if seat.is_agent]
        return roster.responders(wakeup.mentions) or ([] if wakeup.mentions else creator)

    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        """Any member may: a schedule is the conversation's."""


policy = register(SchedulePolicy())
