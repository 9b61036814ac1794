"""Combines an edit's new, added and dropped times with the schedule's existing ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta

from wakeful.errors import Invalid
from wakeful.language.edits.cues import ADDS, CORRECTS, Edit, Said, Use, not_understood
from wakeful.language.edits.retiming import MOST_USUAL_TIMES, SAY_ALL, clock_at
from wakeful.language.facts import (
    CLOCK_SLOTS,
    DAY_SLOTS,
    Facts,
    Setting,
    fit,
    only,
    together,
    without,
)
from wakeful.language.phrases import Run
from wakeful.language.resolve.times import times_of
from wakeful.timing.parts import ALL_DAYS, Parts

LISTS = {"weekdays": "weekdays", "clocks": "times", "monthdays": "positions", "months": "months"}
"""The slots that an edit can add to or drop from, each with its field of `Parts`."""
RULE_SLOTS = {"weekdays", "clocks", "every", "daily", "zone", "nth"}
ASIDES = {"repeats", "note", "skip"}


@dataclass
class Change:
    new: Facts = field(default_factory=dict)
    added: list[Facts] = field(default_factory=list)
    dropped: list[Facts] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.new or self.added or self.dropped)


def change_in(edit: Edit, has: Parts, setting: Setting, has_a_task: bool) -> Change:
    said = [
        each for each in edit.said() if each.phrase.facts and not (has_a_task and each.is_a_remark)
    ]
    days = [
        each
        for each in said
        if not DAY_SLOTS.isdisjoint(each.phrase.facts.get("end", each.phrase.facts))
    ]
    is_mixed = len({edit.clause_of(each.phrase) for each in days}) > 1
    if is_mixed and edit.is_a_story(days[0].phrase, days[-1].phrase):
        raise not_understood(edit.text)
    if any(not each.is_a_remark for each in said):
        # A reason may name a time of its own: "I'm away next week, so start on the 15th".
        orders = [each for each in said if not each.is_a_remark]
        said = [each for each in said if each in orders or _completes(each, orders)]
    elif any(each.use == Use.NEW for each in said) and not ADDS.isdisjoint(edit.keys):
        # In "we open on Saturdays now, so include those", only a remark names the time.
        raise not_understood(edit.text)
    for each in said:
        if each.use != Use.DROP or "vague" not in each.phrase.facts:
            Run(edit, [each.phrase]).checked()
    change = Change()
    new = [each for each in said if each.use == Use.NEW]
    for each in said:
        facts = _with_monthdays(each.phrase.facts)
        if each.use == Use.ADD:
            change.added.append(facts)
        elif each.use == Use.DROP or _is_old(each, new, edit, has, setting):
            change.dropped.append(facts)
        elif not _is_corrected(each, new, edit):
            change.new = _joined(change.new, facts, edit)
    if change.new.keys() == {"clocks"} and [each.keys() for each in change.added] == [{"parts"}]:
        # In "mornings too, at 6", the hour belongs to the added part of the day.
        return Change({}, [change.added[0] | change.new], change.dropped)
    return change


def with_lists(change: Change, has: Parts, setting: Setting) -> Facts:
    """Apply additions and drops to a series' lists. "Tuesday instead of Monday" keeps Thursday."""
    facts, exceptions = dict(change.new), []
    for added in change.added:
        if "daily" in added:
            facts |= added
        elif not added.keys() - ASIDES <= {*LISTS, "parts"} or _has_no_room(added, has):
            raise Invalid(f"That can't be added to its rule. {SAY_ALL}")
    added = _sum(change.added)
    if "weekdays" in added and set(values_in(added, "clocks", setting)) - set(has.times):
        raise Invalid(f"A day at another time makes a new rule. {SAY_ALL}")
    for slot, part in LISTS.items():
        had, more = set(getattr(has, part)), values_in(added, slot, setting)
        new = values_in(facts, slot, setting)
        gone = {each for facts in change.dropped for each in values_in(facts, slot, setting)}
        is_a_swap = new and gone and gone < had and len(new - had) <= len(gone)
        if (more or is_a_swap) and "daily" not in facts:
            values = ((had if is_a_swap or not new else new) - gone) | new | more
            facts = without(facts, {"parts"} if slot == "clocks" else set())
            facts |= _as_facts(slot, values)
    for dropped in change.dropped:
        if not _is_replaced(dropped, facts):
            exceptions.append(_as_exception(dropped, has))
    return facts | ({"but": tuple(exceptions)} if exceptions else {})


def values_in(facts: Facts, slot: str, setting: Setting) -> set[int]:
    if slot != "clocks":
        return set(facts.get(slot, ()))
    if CLOCK_SLOTS.isdisjoint(facts):
        return set()
    return {
        each // timedelta(minutes=1) % 1440 for each in times_of(facts, replace(setting, notes=[]))
    }


def _with_monthdays(facts: Facts) -> Facts:
    """Rewrite "the 1st of every month" as `monthdays`, so that it can be added or dropped."""
    positions, pool = facts.get("nth", ((), ()))
    monthly = facts.keys().isdisjoint({"months", "every"}) and facts.get("of", "month") == "month"
    comes_again = "repeats" in facts and ("period" not in facts or "rolls" in facts)
    if pool == ALL_DAYS and monthly and comes_again:
        return without(facts, {"nth", "period", "rolls", "of"}) | {"monthdays": positions}
    return facts


def _completes(remark: Said, orders: list[Said]) -> bool:
    facts = remark.phrase.facts
    return facts.keys() <= RULE_SLOTS | ASIDES and all(
        fit(facts, each.phrase.facts) for each in orders if each.use == Use.NEW
    )


def _rivals(one: Said, new: list[Said]) -> list[Said]:
    """Return the other new phrases that conflict with this one."""
    return [
        other for other in new if other is not one and not fit(one.phrase.facts, other.phrase.facts)
    ]


def _is_old(one: Said, new: list[Said], edit: Edit, has: Parts, setting: Setting) -> bool:
    """Whether the phrase names the schedule's old time, as the 9 does in "9 is bad, 10"."""
    facts, rivals = one.phrase.facts, _rivals(one, new)
    if not rivals or any(_are_listed(one, other, edit) for other in rivals):
        return False
    slots = [slot for slot in LISTS if slot in facts]
    return bool(slots) and all(
        values_in(facts, slot, setting) <= set(getattr(has, LISTS[slot])) for slot in slots
    )


def _between(one: Said, other: Said, edit: Edit) -> set[str]:
    first, second = sorted((one.phrase, other.phrase), key=lambda phrase: phrase.start)
    return {edit.key(at) for at in range(first.end, second.start)}


def _are_listed(one: Said, other: Said, edit: Edit) -> bool:
    return "and" in _between(one, other, edit)


def _is_corrected(one: Said, new: list[Said], edit: Edit) -> bool:
    """Whether a later phrase corrects this one, as in "Wednesday, no sorry, Thursday"."""
    later = [other for other in _rivals(one, new) if other.phrase.start > one.phrase.start]
    return any(not CORRECTS.isdisjoint(_between(one, other, edit)) for other in later)


def _joined(facts: Facts, more: Facts, edit: Edit) -> Facts:
    for bound in ("start", "end"):
        # Two phrases may give one bound: "pause until June, and start again on the 1st".
        if bound in facts and bound in more:
            earlier = without(facts[bound], {"delay"})  # A delay here is only "from now".
            more = more | {bound: together(earlier, more[bound]) or more[bound]}
            facts = without(facts, {bound})
    if "others" not in facts and (both := together(facts, more)) is not None:
        return both
    clashes = {slot for slot in more if facts.get(slot, more[slot]) != more[slot]} - {"note"}
    is_of_one_list = len(clashes) == 1 and clashes < LISTS.keys() and "others" not in facts
    if is_of_one_list and ("clocks" in clashes or "clocks" not in facts):
        (slot,) = clashes
        if slot != "clocks" or len(facts.keys() & DAY_SLOTS) <= 1:
            return facts | more | {slot: tuple(dict.fromkeys((*facts[slot], *more[slot])))}
    if clashes.isdisjoint({*DAY_SLOTS, *CLOCK_SLOTS}) and "others" not in facts:
        raise Invalid(f"It gives two times that disagree. {SAY_ALL}")
    *others, last = facts.get("others", ({},))
    others += [both] if (both := together(last, more)) is not None else [last, more]
    return facts | {"others": tuple(others)}


def _sum(several: Iterable[Facts]) -> Facts:
    total: Facts = {}
    for facts in several:
        for slot, values in only(facts, {*LISTS, "parts"}).items():
            total[slot] = (*total.get(slot, ()), *values)
    return total


def _has_no_room(added: Facts, has: Parts) -> bool:
    if "weekdays" in added and (has.positions or not has.weekdays):
        return True
    if "monthdays" in added and (not has.positions or has.weekdays != ALL_DAYS):
        return True
    return not CLOCK_SLOTS.isdisjoint(added) and not 0 < len(has.times) <= MOST_USUAL_TIMES


def _as_facts(slot: str, values: set[int]) -> Facts:
    ordered = tuple(sorted(values))
    return {slot: tuple(map(clock_at, ordered)) if slot == "clocks" else ordered, "repeats": True}


def _is_replaced(dropped: Facts, new: Facts) -> bool:
    """Whether the edit names a replacement for what it drops, so that no exception is needed."""
    slots = dropped.keys() - ASIDES
    if not slots or slots & {"zone", "place", "every", "daily", "half", "vague", "length"}:
        return True
    if slots <= CLOCK_SLOTS:
        return (
            not new.keys().isdisjoint({*CLOCK_SLOTS, "half", "end", "start", "window"})
            and "every" not in new
        )
    if slots == {"weekdays"} and len(new.get("weekdays", ())) < 5:
        return "weekdays" in new
    return slots == {"monthdays"} and not new.keys().isdisjoint({"monthdays", "nth"})


def _as_exception(dropped: Facts, has: Parts) -> Facts:
    """Turn dropped facts into an exception.

    For a rule that runs only on Fridays, "skip Friday" and "skip the 29th" mean just the next one.
    """
    facts = without(dropped, {"repeats", "note"})
    are_all_days = facts.keys() == {"weekdays"} and set(facts["weekdays"]) >= set(has.weekdays)
    is_a_date = facts.keys() == {"monthdays"} and not has.positions
    if is_a_date or (are_all_days and "repeats" not in dropped):
        return facts | {"skip": 0}
    return facts
