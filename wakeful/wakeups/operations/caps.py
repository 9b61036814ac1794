"""The caps on active wake-ups: each kind's own, and one on all of an agent's users together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.db.models import F

from wakeful.accounts.models import Agent
from wakeful.conversations.rosters import Roster
from wakeful.db import clock
from wakeful.errors import OverLimit
from wakeful.wakeups.models import PendingCount, Wakeup
from wakeful.wakeups.policy import policy_of

SLOW_TO_COUNT = 10_000
COUNT_LASTS = timedelta(seconds=10)
"""A slow count is reused for this long, or each refusal at the cap would count again."""


def check_caps(wakeup: Wakeup, roster: Roster) -> None:
    """Raise OverLimit if there is no room for one more. Its conversation is locked."""
    for refusal in over_caps([wakeup], {wakeup.conversation_id: roster}).values():
        raise refusal


def over_caps(wakeups: Sequence[Wakeup], rosters: Mapping[str, Roster]) -> dict[str, OverLimit]:
    """Take room for these wake-ups, of one kind. Gives a refusal, by id, if one has none."""
    if not wakeups:
        return {}
    refusals, keyed = policy_of(wakeups[0]).over_caps(wakeups), defaultdict(list)
    for wakeup in wakeups:
        roster = rosters[wakeup.conversation_id]
        if roster.key and wakeup.id not in refusals:
            for agent in roster.load(roster.with_id(roster.lead_id)):
                keyed[agent].append(wakeup.id)
    for agent, ids in keyed.items():
        refusal = OverLimit(
            f"{agent} has {agent.max_pending:,} active wake-ups for all its users, the most "
            "allowed. An operator can raise its max_pending."
        )
        refusals |= dict.fromkeys(ids[_take_room(agent, len(ids)) :], refusal)
    return refusals


def _take_room(agent: Agent, wanted: int) -> int:
    """Say how many of that number the agent may add. Its count is locked until the commit."""
    its_row, now = PendingCount.objects.filter(agent=agent), clock.now()
    with_room = its_row.filter(at_most__lte=agent.max_pending - wanted)
    if with_room.update(at_most=F("at_most") + wanted):
        return wanted
    count, _ = its_row.select_for_update().get_or_create(agent=agent)
    is_fresh = count.counted_at and abs(now - count.counted_at) < COUNT_LASTS
    if count.at_most < SLOW_TO_COUNT or not is_fresh:
        active = Wakeup.objects.all().active()
        keyed = active.filter(conversation__lead=agent, conversation__key__isnull=False)
        count.at_most, count.counted_at = keyed.count(), now
    room = max(0, min(wanted, agent.max_pending - count.at_most))
    count.at_most += room
    count.save()
    return room
