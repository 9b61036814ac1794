"""Reading a whole request: phrases, then whose they are, then a rule."""

from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from wakeful.errors import Invalid, quote
from wakeful.language import edits, retiming
from wakeful.language.attribution import time_runs
from wakeful.language.bounds import end_of, start_of, with_bounds, with_period_as_bounds
from wakeful.language.dates import add
from wakeful.language.facts import CLOCK_SLOTS, Facts, NotUnderstood, Setting, repeats, step_of
from wakeful.language.leftovers import check_nothing_is_left
from wakeful.language.once import instant_from, on_date
from wakeful.language.parts import Kind
from wakeful.language.parts.days import ALL_DAYS
from wakeful.language.parts.spans import Span
from wakeful.language.phrases import Phrase, Request
from wakeful.language.recurring import rule_from
from wakeful.language.runs import Run, runs_of
from wakeful.language.task import CONDITION, has_a_goal, options_among, task_of
from wakeful.language.times import DAY, at, times_of, window_of
from wakeful.timing import NoTimes, Once, find_zone
from wakeful.timing.clock_changes import wall_of
from wakeful.timing.timetable import TICK, Timetable
from wakeful.words import in_words

POLLED = {
    "every": (15, "minute"),
    "note": "It has a condition but no cadence, so it is checked every 15 minutes until cancelled.",
}
LOOPS = (
    "Its 'until' was taken as a goal: it ends when its agent says that it is done. To have it go "
    "on regardless, turn until_done off."
)


@dataclass(frozen=True)
class Reading:
    text: str
    timetable: Timetable | None = None
    """None only in an edit that keeps the time."""
    options: dict[str, Any] = field(default_factory=dict)
    """Under the names, and in the form, of the API's fields."""
    notes: tuple[str, ...] = ()

    def without_loop(self) -> "Reading":
        options = {name: value for name, value in self.options.items() if name != "until_done"}
        return replace(self, options=options, notes=tuple(n for n in self.notes if n != LOOPS))


def read_request(text: str, zone: tzinfo, now: datetime, needs_a_time: bool = True) -> Reading:
    """Right, or raises Invalid with the reason."""
    task, facts, options = _take_apart(text, Setting(now, zone))
    if not facts and not needs_a_time:
        return Reading(task, Timetable(NoTimes(zone)), options)
    if not facts and "nag_seconds" in options:
        facts = {"delay": Span(seconds=options["nag_seconds"])}
    if not facts and CONDITION.search(task):
        facts = POLLED
    if not facts:
        raise NotUnderstood(
            f"No time was found in {quote(text)}. Start with one, such as 'in 20 minutes', "
            "'tomorrow at 9' or 'every weekday at 17:00'."
        )
    reading = _resolve(task, facts, options, Setting(now, zone))
    is_a_loop = repeats(facts) and "nag_seconds" not in options
    if is_a_loop and has_a_goal(task, is_frequent=step_of(facts) is not None):
        options, notes = reading.options | {"until_done": True}, (*reading.notes, LOOPS)
        return replace(reading, options=options, notes=notes)
    return reading


def read_edit(text: str, old: Timetable, now: datetime) -> Reading:
    """Whatever the edit doesn't say is empty: the text, the timetable, or any option."""
    text, keeps_task = edits.without_framing(text)
    if new_text := edits.new_text_in(text):
        return Reading(_unwrapped(new_text))
    text, removed, cleared = edits.without_removals(edits.without_asides(text))
    setting = Setting(now, old.rule.zone)
    if (shift := edits.shift_in(text)) and (length := read_length(shift[0], setting.zone, now)):
        if not isinstance(old.rule, Once):
            raise Invalid(
                "Say the new time, as in 'at 10am'. To move only the next one, postpone it."
            )
        return Reading("", Timetable(replace(old.rule, at=old.rule.at + shift[1] * length)))
    left, facts, options = _take_edit_apart(text, setting)
    if facts and isinstance(old.rule, NoTimes):
        return _resolve(edits.new_task(left, keeps_task), facts, cleared | options, setting)
    if facts and edits.ADDS.search(text):
        rest, more, its_options = _take_apart(edits.ADDS.sub("", text), setting)
        if not edits.new_task(rest, keeps_task):
            left, facts, options = "", retiming.added(more, old, setting), its_options
    task, facts, options = edits.new_task(left, keeps_task), facts | removed, cleared | options
    if not facts:
        return Reading(task, retiming.without_end(old) if "until" in options else None, options)
    if isinstance(old.rule, Once):
        return _edit_of_one_time(task, facts, options, old.rule, setting)
    if retiming.names_one_time(facts := _rolled(facts), old.parts):
        return _resolve(task, facts, options, setting)
    if "daily" in facts and edits.ONCE_A_DAY.search(text) and old.parts.step_seconds:
        facts = {"every": (1, "day")} | facts
    if edits.says_every(text, left):
        facts = facts | {"says_every": True}
    setting.zone = find_zone(facts.get("zone", str(old.rule.zone)))
    facts = retiming.with_window_edges(with_period_as_bounds(facts), old.parts)
    if not retiming.LIMIT_SLOTS.isdisjoint(facts) and (endless := retiming.without_end(old)) != old:
        old, options = endless, {"until": None} | options
    new = retiming.retime(old.in_zone(setting.zone), facts, setting)
    options |= _limits(facts, new.begins_after(now), setting)
    return Reading(task, new, options, _notes(facts, setting))


def read_instant(text: str, zone: tzinfo, now: datetime, default: time) -> datetime:
    """Words that name one time and nothing else. A day alone is at `default`."""
    setting = Setting(now, zone, usual_times=(default,))
    reading = _resolve(*_take_apart(text, setting), setting)
    rule = reading.timetable and reading.timetable.rule
    if reading.text or reading.options or not isinstance(rule, Once):
        raise Invalid(f"{quote(text)} is not one time. Write it like 'Monday at 9'.")
    return rule.at


def read_length(text: str, zone: tzinfo, now: datetime) -> timedelta | None:
    """Of words such as "half an hour" or "2 weeks". None if they are something else."""
    try:
        left, facts, options = _take_apart(f"in {text}", Setting(now, zone))
    except Invalid:
        return None
    if left or options or facts.keys() != {"delay"}:
        return None
    span, today = facts["delay"], wall_of(now, zone).date()
    return timedelta((add(today, span) - today).days, span.seconds)


def _edit_of_one_time(
    task: str, facts: Facts, options: dict[str, Any], rule: Once, setting: Setting
) -> Reading:
    """A new day keeps the time of day, and a new time of day keeps the day."""
    wall = wall_of(rule.at, rule.zone)
    setting.usual_times = (wall.time().replace(microsecond=0),)
    if facts.keys() - {"note"} == {"zone"}:
        return Reading(task, Timetable(Once(find_zone(facts["zone"]), rule.at)), options)
    if facts.keys() - {"zone", "note"} <= CLOCK_SLOTS:
        setting.zone = find_zone(facts.get("zone", str(rule.zone)))
        if len(times := times_of(facts, setting)) == 1:
            at_that_time = Once(
                setting.zone, at(max(wall.date(), setting.today), times[0], setting)
            )
            return Reading(task, Timetable(at_that_time), options, _notes(facts, setting))
    return _resolve(task, facts, options, setting)


def _take_edit_apart(text: str, setting: Setting) -> tuple[str, Facts, dict[str, Any]]:
    rest = edits.new_time_in(text)
    if not rest or any(phrase.kind == Kind.OPTION for phrase in Request(text).phrases()):
        return _take_apart(text, setting)
    left, facts, options = _take_apart(f"at {rest}" if rest.isdigit() else rest, setting)
    if not facts:
        raise NotUnderstood(f"No time was found in {quote(rest)}. Write it like 'at 10am'.")
    return left, facts, options


def _take_apart(text: str, setting: Setting) -> tuple[str, Facts, dict[str, Any]]:
    """Into the task, the facts of its time, and its options."""
    request = Request(_unwrapped(text.strip()))
    phrases = request.phrases()
    options = options_among(request, phrases)
    runs = runs_of(request, [phrase for phrase in phrases if phrase.kind != Kind.OPTION])
    chosen, facts = time_runs(runs)
    check_nothing_is_left(request, phrases, chosen, facts)
    facts = _with_zone_of_place(facts, chosen, setting)
    taken = [*((run.start, run.end) for run in chosen), *((p.start, p.end) for p in options)]
    return task_of(request, taken), facts, _options(request, options, setting)


def _unwrapped(text: str) -> str:
    is_wrapped = len(text) > 2 and text[0] == text[-1] in "\"'`" and text.count(text[0]) == 2
    return text[1:-1] if is_wrapped else text


def _with_zone_of_place(facts: Facts, chosen: list[Run], setting: Setting) -> Facts:
    """In "at 9 in Tokyo", Tokyo may be where the clock is, or where the task is."""
    if not (place := facts.pop("place", None)):
        return facts
    run = next(run for run in chosen if any("place" in phrase.facts for phrase in run.phrases))
    offsets = {setting.now.astimezone(z).utcoffset() for z in (setting.zone, find_zone(place))}
    if len(offsets) > 1 and "clocks" in facts and "zone" not in facts:
        city = place.rpartition("/")[2].replace("_", " ")
        raise Invalid(f"{run.quoted} may or may not name a zone. Write '{city} time' or 'my time'.")
    if "place" in run.phrases[-1].facts:
        run.phrases.pop()
    return facts


def _options(request: Request, phrases: list[Phrase], setting: Setting) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for phrase in phrases:
        for name, value in phrase.facts.items():
            if options.setdefault(name, value) != value:
                words = quote(request.words(phrase.start, phrase.end))
                raise Invalid(f"{words} contradicts what was said before it. Keep one of the two.")
    if edges := options.get("quiet_hours"):
        ends = (datetime.min + each % DAY for each in window_of(edges, setting))
        options["quiet_hours"] = "-".join(f"{each:%H:%M}" for each in ends)
    return options


def _resolve(task: str, facts: Facts, options: dict[str, Any], setting: Setting) -> Reading:
    own_zone = setting.zone
    setting.zone = find_zone(facts["zone"]) if "zone" in facts else own_zone
    if facts.keys() <= {"zone", "same_time"}:
        raise NotUnderstood("It names no time. Add one, such as 'at 9'.")
    if not repeats(facts := _rolled(facts)):
        timetable = Timetable(Once(setting.zone, _instant(facts, setting, own_zone)))
        return Reading(task, timetable, options, _notes(facts, setting))
    facts = with_bounds(facts, is_frequent=step_of(facts) is not None)
    after = start_of(facts, setting)
    rule, parts = rule_from(facts, after, setting)
    timetable = Timetable(rule, after + TICK if after > setting.now else None, parts)
    options = options | _limits(facts, after, setting)
    return Reading(task, timetable, options, _notes(facts, setting))


def _rolled(facts: Facts) -> Facts:
    """Mark as repeating what does so without an "every"."""
    if len(facts.get("weekdays", ())) > 2:  # "Mon-Fri at 9"
        facts = facts | {"repeats": True}
    if "rolls" in facts and (repeats(facts) or facts["nth"] != ((-1,), ALL_DAYS)):
        # "The first Monday of the month" is every month's. "The end of the month" is this one's.
        cadence = {} if repeats(facts) else {"every": (1, facts["of"])}
        facts = {s: v for s, v in facts.items() if s not in ("rolls", "period")} | cadence
    return facts


def _notes(facts: Facts, setting: Setting) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*setting.notes, *filter(None, [facts.get("note")])]))


def _instant(facts: Facts, setting: Setting, own_zone: tzinfo) -> datetime:
    if facts.keys() - {"zone"} == {"start"}:  # "Starting at 5pm, …" is just a time.
        facts = facts["start"]
    instant = instant_from(facts, setting)
    own_today = setting.now.astimezone(own_zone).date()
    if facts.get("date") and not facts["date"].origin and own_today != setting.today:
        # "Tomorrow, Tokyo time" is the speaker's tomorrow, whatever the day is in Tokyo.
        on_own_day = {"date": replace(facts["date"], origin=on_date(own_today))}
        instant = instant_from(facts | on_own_day, setting)
        setting.notes.append(f"It is another day in {setting.zone}; the day was taken as yours.")
    if instant <= setting.now:
        raise Invalid(
            f"{in_words(instant, setting.zone)} is in the past. "
            f"It is now {in_words(setting.now, setting.zone)}."
        )
    return instant


def _limits(facts: Facts, start: datetime, setting: Setting) -> dict[str, Any]:
    end = end_of(facts, start, setting)
    limits = {"until": end and end.isoformat(), "max_runs": facts.get("count")}
    return {name: value for name, value in limits.items() if value is not None}
