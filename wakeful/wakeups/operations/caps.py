"""The cap on all of an agent's keyed conversations together."""

from datetime import timedelta

from django.db.models import F

from wakeful.accounts.models import Agent
from wakeful.conversations.rosters import Roster
from wakeful.db import clock
from wakeful.errors import OverLimit
from wakeful.wakeups.models import Tally, Wakeup
from wakeful.wakeups.policy import policy_of

SLOW_TO_COUNT = 10_000
COUNT_LASTS = timedelta(seconds=10)
"""Or an agent at its cap would have so many counted for each refusal."""


def check_caps(wakeup: Wakeup, roster: Roster) -> None:
    """Raises OverLimit if there is no room for one more. Its conversation is locked."""
    policy_of(wakeup).check_caps(wakeup)
    for agent in roster.load(roster.seats_of(roster.lead_id)) if roster.key else ():
        if not take_room(agent, 1):
            raise no_room(agent)


def take_room(agent: Agent, wanted: int) -> int:
    """How many of that number it may add. Its tally is locked until the commit."""
    tallies, now = Tally.objects.filter(agent=agent), clock.now()
    if tallies.filter(at_most__lte=agent.max_pending - wanted).update(
        at_most=F("at_most") + wanted
    ):
        return wanted
    tally, _ = tallies.select_for_update().get_or_create(agent=agent)
    is_fresh = tally.counted_at and abs(now - tally.counted_at) < COUNT_LASTS
    if tally.at_most < SLOW_TO_COUNT or not is_fresh:
        keyed = Wakeup.objects.all().filter(
            conversation__lead=agent, conversation__key__isnull=False
        )
        tally.at_most, tally.counted_at = keyed.active().count(), now
    room = max(0, min(wanted, agent.max_pending - tally.at_most))
    tally.at_most += room
    tally.save()
    return room


def no_room(agent: Agent) -> OverLimit:
    return OverLimit(
        f"{agent} has {agent.max_pending:,} active wake-ups for all its users, the most allowed. "
        "An operator can raise its max_pending."
    )
