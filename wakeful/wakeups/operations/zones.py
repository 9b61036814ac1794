"""`follow_zone`: a wake-up keeps its local times when its user or its person changes zone."""

from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from wakeful.accounts.models import Principal
from wakeful.accounts.principals import zone_changed
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.timing import Interval, Once, find_zone
from wakeful.timing.timetable import TICK
from wakeful.timing.zones import instant_of, wall_of
from wakeful.wakeups import transitions
from wakeful.wakeups.explain.changes import changes_between
from wakeful.wakeups.firing.record import unused
from wakeful.wakeups.models import BrokenRule, Cause, Proposal, Wakeup
from wakeful.wakeups.operations.changes import apply
from wakeful.wakeups.operations.revise import Revision

MOST_TIMES_OF_DAY = 6
"""A rule that fires more often is treated as a frequency, so a flight west doesn't pause it."""


@receiver(zone_changed)
def follow(
    zone: str, person: Principal | None = None, conversation: Conversation | None = None, **_: Any
) -> None:
    theirs = Q(conversation=conversation)
    if person:  # A wake-up with no requester counts as the owner's.
        is_the_owner = person.pk == Principal.objects.owner().pk
        theirs = Q(requester=person) | (Q(requester=None) if is_the_owner else Q())
        theirs &= Q(conversation__in=Conversation.objects.filter(key=None, members=person))
    following = Wakeup.objects.all().active().filter(theirs, follow_zone=True)
    for wakeup in following.exclude(timezone=zone).locked():
        with suppress(BrokenRule):
            _move(wakeup, find_zone(zone), person, clock.now())


def _move(wakeup: Wakeup, zone: tzinfo, actor: Principal | None, now: datetime) -> None:
    """Move the wake-up to the zone, keeping the date and the time of day of its next time.

    So no day is repeated or lost. If that time has passed in the new zone, it fires at once.
    """

    def there(instant: datetime) -> datetime:
        return instant_of(wall_of(instant, wakeup.zone), zone)

    moved, timetable = copy(wakeup), wakeup.timetable.in_zone(zone)
    goes_by_the_clock = not (isinstance(timetable.rule, Interval) or wakeup.paces_itself)
    if goes_by_the_clock and isinstance(timetable.rule, Once):
        timetable = replace(timetable, rule=Once(zone, there(timetable.rule.at)))
    moved.set_timetable(timetable)
    moved.until = wakeup.until and (there(wakeup.until) if goes_by_the_clock else wakeup.until)
    first, later = wakeup.rule_at, wakeup.postponed_to
    # A loop's agent may have asked for a delay, which gives a time that is not in the rule.
    is_a_delay = wakeup.is_loop and first and wakeup.cadence.next_after(first - TICK) != first
    if goes_by_the_clock and first and not is_a_delay:
        first = there(first - wakeup.offset) + wakeup.offset
        if wakeup.runs_per_day > MOST_TIMES_OF_DAY:
            first = _next_frequent_time(wakeup, moved, now) or first
        latest = moved.cadence.backlog(first, now).latest
        if unused(moved, Cause.RULE, latest) != latest:  # That instant fired before the move.
            first = latest
        first = unused(moved, Cause.RULE, first)
        step = transitions.change_zone(wakeup, moved, first, later and there(later), now)
    else:
        step = transitions.edit(wakeup, moved, {"timezone"}, now)
    if wakeup.proposal and not wakeup.offered_to:
        step = step.then(transitions.amend_proposal, _in_zone(wakeup.proposal, wakeup, zone))
    changed = changes_between(wakeup, step.result)
    Revision(step, changed, []).save(now)
    apply(step, actor, "edited", now, "It has followed a change of zone.", changed)


def _next_frequent_time(old: Wakeup, moved: Wakeup, now: datetime) -> datetime | None:
    """Find a frequent rule's next time in its new zone. Times that were skipped stay skipped."""
    first = old.rule_at or now
    is_the_very_next = first == old.cadence.next_after(now)
    after = moved.timetable.begins_after(now if is_the_very_next else first - TICK)
    following = moved.cadence.next_after(after)
    return following if following and following <= (moved.until or following) else None


def _in_zone(proposal: Proposal, wakeup: Wakeup, zone: tzinfo) -> Proposal:
    """Return the proposal with its edits in the new zone, so approval can't undo the move."""
    proposal = deepcopy(proposal)
    for values in (edit["values"] for edit in proposal["edits"]):
        if values.get("is_whole") and values["timezone"] == wakeup.timezone:
            values["timezone"] = values.get("timetable", {})["zone"] = str(zone)
    return proposal
