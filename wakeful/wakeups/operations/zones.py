"""`follow_zone`: a wake-up keeps its local times when its user or its person changes zone."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from wakeful.accounts.models import Principal
from wakeful.accounts.signals import zone_changed
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.timing import Interval, Once, find_zone
from wakeful.timing.clock_changes import instant_of, wall_of
from wakeful.timing.timetable import TICK
from wakeful.wakeups import transitions
from wakeful.wakeups.explain.changes import changes_between
from wakeful.wakeups.firing.record import unused
from wakeful.wakeups.models import BrokenRule, Cause, Wakeup
from wakeful.wakeups.operations.changes import apply
from wakeful.wakeups.operations.revise import Revision

MOST_TIMES_OF_DAY = 6
"""A rule with more times a day is a pace, which must not stop for hours after a flight west."""


@receiver(zone_changed)
def follow(
    zone: str, person: Principal | None = None, conversation: Conversation | None = None, **_: Any
) -> None:
    theirs = Q(conversation=conversation)
    if person:  # What nobody asked for counts as the owner's.
        is_the_owner = person.pk == Principal.objects.owner().pk
        theirs = Q(requester=person) | (Q(requester=None) if is_the_owner else Q())
        theirs &= Q(conversation__in=Conversation.objects.filter(key=None, members=person))
    following = Wakeup.objects.all().active().filter(theirs, follow_zone=True)
    for wakeup in following.exclude(timezone=zone).locked():
        with suppress(BrokenRule):
            _move(wakeup, find_zone(zone), person, clock.now())


def _move(wakeup: Wakeup, zone: tzinfo, actor: Principal | None, now: datetime) -> None:
    """The next time keeps its date and its time of day, so no day is repeated and none is lost.
    If that has passed in the new zone, it fires at once.
    """

    def there(instant: datetime) -> datetime:
        return instant_of(wall_of(instant, wakeup.zone), zone)

    moved, timetable = copy(wakeup), wakeup.timetable.in_zone(zone)
    goes_by_the_clock = not (isinstance(timetable.rule, Interval) or wakeup.paces_itself)
    if goes_by_the_clock and isinstance(timetable.rule, Once):
        timetable = replace(timetable, rule=Once(zone, there(timetable.rule.at)))
    moved.set_timetable(timetable)
    moved.until = wakeup.until and (there(wakeup.until) if goes_by_the_clock else wakeup.until)
    if goes_by_the_clock and wakeup.rule_at:
        first = there(wakeup.rule_at - wakeup.offset) + wakeup.offset
        if first < now <= wakeup.rule_at:
            first = moved.cadence.backlog(first, now).latest
        if wakeup.runs_per_day > MOST_TIMES_OF_DAY:
            first = _next_beat(wakeup, moved, now) or first
        step = transitions.shift(wakeup, moved, unused(moved, Cause.RULE, first), {"timezone"}, now)
    else:
        step = transitions.edit(wakeup, moved, {"timezone"}, now)
    changed = changes_between(wakeup, step.result)
    Revision(step, changed, []).save(now)
    apply(step, actor, "edited", now, "It has followed a change of zone.", changed)


def _next_beat(old: Wakeup, moved: Wakeup, now: datetime) -> datetime | None:
    """Find a frequent rule's next time in its new zone. Times that were skipped stay skipped."""
    first = old.rule_at or now
    is_the_very_next = first == old.cadence.next_after(now)
    after = moved.timetable.begins_after(now if is_the_very_next else first - TICK)
    following = moved.cadence.next_after(after)
    return following if following and following <= (moved.until or following) else None
