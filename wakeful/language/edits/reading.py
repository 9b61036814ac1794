"""Reads a whole edit: finds its new task, then its changes to the time, and builds the new rule."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice

from wakeful.errors import Invalid, quote
from wakeful.language.edges import SEALS, head_of
from wakeful.language.edits import retiming
from wakeful.language.edits.changes import Change, change_in, with_lists
from wakeful.language.edits.cues import BRINGS, EARLIER, FRAMING, LATER, Edit, not_understood
from wakeful.language.edits.moving import moved_once, moved_series
from wakeful.language.edits.wording import INTRODUCES, LONGEST, split
from wakeful.language.facts import (
    Facts,
    Setting,
    is_complete,
    names_a_day,
    names_an_hour,
    repeats,
    together,
    without,
)
from wakeful.language.parts import Kind
from wakeful.language.phrases import Request
from wakeful.language.reading import (
    Reading,
    notes_of,
    options_of,
    take_apart,
    unwrapped,
    without_holidays,
)
from wakeful.language.resolve.dates import add, on_date
from wakeful.language.resolve.timetables import (
    Options,
    limits_of,
    marked_if_repeating,
    timetable_from,
    with_period_as_bounds,
    zone_of,
)
from wakeful.language.tokens import SUBJECTS, words
from wakeful.timing import NoTimes, Once
from wakeful.timing.parts import Parts
from wakeful.timing.timetable import Timetable
from wakeful.timing.zones import wall_of

MOST_SKIPPED = 50
MODES = words("silent quiet visible paused model often whenever rename forget")
REMARK = (
    "{} was taken as a remark, and the task stays. To replace it, write 'change the task to: …'."
)


@dataclass(frozen=True)
class Present:
    """The state of a schedule before an edit."""

    timetable: Timetable
    task: str = ""
    runs: int = 0
    until: datetime | None = None


def read_edit(text: str, old: Present, now: datetime) -> Reading:
    """Read an edit. The result's text, timetable and options hold only what the edit states."""
    has = _parts_of(old.timetable)
    setting = Setting(now, old.timetable.rule.zone)
    if len(has.times) <= retiming.MOST_USUAL_TIMES:
        setting.near_times = tuple(time(*divmod(each, 60)) for each in has.times)
    text = unwrapped(text.strip())
    about_time, task, is_literal = split(text, bool(has.step_seconds), old.task)
    edit = Edit(about_time[:LONGEST], bool(has.step_seconds))
    if _is_whole_request(text) or (not task and _is_a_request(edit)):
        edit, task, is_literal = Edit("", False), text, False
    elif about_time[LONGEST:]:
        raise not_understood(text)
    options = options_of(edit, [each for each in edit.found if each.kind == Kind.OPTION], setting)
    change, remarks = change_in(edit, has, setting, bool(task)), edit.remarks()
    lead_in = ""
    if not is_literal:
        if remarks:
            # A remark may really be the first words of the new task.
            raise not_understood(remarks[0])
        said = take_apart(task, setting, change.new, needs_a_time=bool(task))
        task, options, lead_in = said.task, options | said.options, said.lead_in
        if (facts := together(change.new, said.facts)) is None:
            raise Invalid(f"It gives two times that disagree. {retiming.SAY_ALL}")
        change.new = facts
    keeps_all = not remarks and "same" in edit.text.lower()
    if not (task or options or change or keeps_all):
        raise not_understood(text)
    if remarks and not task:
        setting.notes.append(REMARK.format(quote("; ".join(remarks))))
    timetable, limits = _retimed(change, edit, old, has, setting) if change else (None, {})
    return Reading(task, timetable, options | limits, notes_of(change.new, setting), lead_in)


def _is_whole_request(text: str) -> bool:
    """Whether the edit is a complete time, and then a colon or a new line with a task."""
    request = Request(text[:LONGEST])
    head = head_of(request)
    is_sealed = request.key(head.end) in SEALS and is_complete(head.said)
    rest = range(head.end + 1, len(request.tokens))
    has_a_task = any(request.tokens[at].is_word and not request.is_about_time(at) for at in rest)
    return is_sealed and has_a_task and not INTRODUCES.search(request.text)


def _is_a_request(edit: Edit) -> bool:
    """Whether the edit reads as a new request.

    A request has a task, a complete time or no time at all, and no word about the schedule itself.
    """
    unread = [edit.key(at) for at in edit.unread if edit.tokens[at].is_word]
    weak = (Kind.OPTION, Kind.TERSE, Kind.TRAILER, Kind.CHANGE)
    said = together(*(each.facts for each in edit.found if each.kind not in weak))
    is_whole = said == {} or (said and names_a_day(said) and names_an_hour(said))
    small = {"the", "a", "an", "of", "for", "with", "and", "in", "on", "my", "our", "about"}
    is_plain = all(key in small or not (key in FRAMING or key in SUBJECTS) for key in unread)
    has_words = len(set(unread) - small) > (1 if edit.found and "," in edit.text else 0)
    return bool(is_whole and is_plain and has_words and MODES.isdisjoint(unread))


def _parts_of(old: Timetable) -> Parts:
    if not isinstance(old.rule, Once):
        return old.parts
    wall = wall_of(old.rule.at, old.rule.zone)
    times = (wall.hour * 60 + wall.minute,)
    return Parts(
        weekdays=(wall.weekday(),), positions=(wall.day,), months=(wall.month,), times=times
    )


def _retimed(
    change: Change, edit: Edit, old: Present, has: Parts, setting: Setting
) -> tuple[Timetable | None, Options]:
    rule, keys = old.timetable.rule, set(edit.keys)
    if place := change.new.pop("place", None):
        change.new.setdefault("zone", place)
    if isinstance(rule, NoTimes) or "others" in change.new:
        setting.usual_times = setting.near_times
        return timetable_from(
            change.new | ({"repeats": True} if has.times and rule.recurring else {}), setting
        )
    if not isinstance(rule, Once):
        return _of_series(change, keys, old, has, setting)
    facts = without(change.new, {"only_next"})
    if bound := facts.get("start") or facts.get("end"):
        # For a single time, a bound is the new time: "not until Friday", "snooze till 2".
        facts = without(facts | bound, {"start", "end", "offset", "to_its_end"})
    if change.added or not facts:
        raise Invalid("It has one time only. Say the new one, as in 'Friday at 10'.")
    if not repeats(facts):
        direction = (not LATER.isdisjoint(keys)) - (not (EARLIER | BRINGS).isdisjoint(keys))
        facts = moved_once(facts, wall_of(rule.at, rule.zone), direction, setting)
    return timetable_from(facts, setting)


def _of_series(
    change: Change, keys: set[str], old: Present, has: Parts, setting: Setting
) -> tuple[Timetable | None, Options]:
    if "only_next" in change.new:
        raise Invalid("An edit changes all its times. To move only the next one, postpone it.")
    change.dropped += _next_days(change.new.pop("skips", 0), old.timetable, setting)
    facts, options = without_holidays(with_lists(change, has, setting))
    facts, limits = _without_limits(moved_series(facts, has), old)
    options |= limits
    timetable = old.timetable
    if not facts:
        return retiming.without_end(timetable) if limits else None, options
    facts = retiming.in_terms_of(facts, has, keys)
    if "rolls" in facts or "weeks_or_nth" in facts:
        facts = marked_if_repeating(facts | {"repeats": True}, setting)
    if retiming.names_one_time(facts, has):
        return timetable_from(facts, setting)
    setting.zone = zone_of(facts, setting.zone)
    facts = retiming.with_window_edges(with_period_as_bounds(facts), has)
    is_limited = limits or not retiming.LIMIT_SLOTS.isdisjoint(facts)
    if is_limited and (endless := retiming.without_end(timetable)) != timetable:
        timetable, options = endless, {"until": None} | options
    new = retiming.retime(timetable.in_zone(setting.zone), facts, setting)
    return new, options | limits_of(facts, new.begins_after(setting.now), setting)


def _next_days(count: int, old: Timetable, setting: Setting) -> list[Facts]:
    if count and len(old.parts.times) != 1:
        raise Invalid("It fires several times a day. To leave out the next, use skip.")
    if count > MOST_SKIPPED:
        raise Invalid(f"An edit skips up to {MOST_SKIPPED} times. Pause it until a date instead.")
    coming = islice(old.rule.times_after(old.begins_after(setting.now)), count)
    return [on_date(wall_of(each, old.rule.zone).date()) for each in coming]


def _without_limits(facts: Facts, old: Present) -> tuple[Facts, Options]:
    """Split off changes to the existing limits, such as "3 more" or "no end", as options."""
    limits: Options = {"until": None, "max_runs": None} if "no_end" in facts else {}
    if "more" in facts:
        limits["max_runs"] = old.runs + facts["more"]
    if span := facts.get("extension"):
        if not old.until:
            raise Invalid("It has no end to extend. To move its time, say 'earlier' or 'later'.")
        wall = old.until.astimezone(old.timetable.rule.zone)
        limits["until"] = (
            datetime.combine(add(wall.date(), span), wall.timetz())
            + timedelta(seconds=span.seconds)
        ).isoformat()
    return without(facts, {"no_end", "more", "extension"}), limits
