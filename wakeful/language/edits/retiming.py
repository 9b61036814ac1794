"""Applies an edit to a rule, replacing the parts that the edit names and keeping the others."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from wakeful.errors import Invalid
from wakeful.language.facts import CLOCK_SLOTS, Facts, Setting, repeats, step_of, without
from wakeful.language.parts.clocks import Clock
from wakeful.language.resolve.dates import on_date
from wakeful.language.resolve.recurring import rule_from
from wakeful.language.resolve.times import DAY, at, since_midnight
from wakeful.language.resolve.timetables import start_of, with_bounds
from wakeful.timing import Cron, Interval, Recurrence, Rule
from wakeful.timing.decompose import on_same_days
from wakeful.timing.instants import LONGEST_SECONDS
from wakeful.timing.parts import ALL_DAYS, ALL_MONTHS, Parts
from wakeful.timing.recurrence_syntax import read_lines
from wakeful.timing.timetable import TICK, Timetable
from wakeful.timing.zones import wall_of

MOST_USUAL_TIMES = 4
"""A step with at most this many times a day counts as a list of times, which "at 10" replaces."""

RULE_DAY_SLOTS = {"weekdays", "monthdays", "nth", "office"}
TIME_SLOTS = {*CLOCK_SLOTS, "window", "minutes"}
ONCE_SLOTS = {"delay", "date", "period", "year", "iso", "same_time", "skip"}
LIMIT_SLOTS = {"end", "lasting", "count"}
BY_MONTH = ("month", "quarter", "year")
SAY_ALL = "Say the whole of the new time, as in 'every weekday at 10'."


def names_one_time(facts: Facts, parts: Parts) -> bool:
    """Whether the edit names a single time. "On Friday" does for a daily rule, not a weekly one."""
    if repeats(facts) or len(facts.get("weekdays", ())) > 1:
        return False
    if not ONCE_SLOTS.isdisjoint(facts):
        return True
    if "weekdays" in facts:
        return len(parts.weekdays) != 1 or bool(parts.positions)
    if "nth" in facts and "months" not in facts:
        return False
    if facts.keys() & {"monthdays", "nth"}:
        return not parts.positions or ("months" in facts and len(parts.months) > 1)
    return False


def retime(old: Timetable, facts: Facts, setting: Setting) -> Timetable:
    """Apply an edit to a repeating timetable in the setting's zone, ignoring ends and counts."""
    named = {slot for slot in facts if slot not in {"zone", "note", "says_every", *LIMIT_SLOTS}}
    if not named:
        return old
    parts = old.parts.without_exceptions() if "no_exceptions" in facts else old.parts
    if "start" in facts:
        after = start_of(facts, setting)
        old = replace(old, starts_at=after + TICK if after > setting.now else None)
    if "cron" in facts:
        return with_rule(old, Cron.from_spec(facts["cron"], setting.zone), setting.now)
    if isinstance(old.rule, Interval) and (interval := _interval(old, named, facts, setting)):
        return interval
    if named == {"start"} and isinstance(old.rule, Cron):
        return old
    return _recomposed(old, parts, named, facts, setting)


def in_terms_of(facts: Facts, parts: Parts, keys: set[str]) -> Facts:
    """Read a terse edit in the light of the rule: for an interval, "make it 25" sets its length."""
    clocks, is_all = facts.get("clocks", ()), not keys.isdisjoint({"only", "just", "once"})
    if "minutes" in facts and 0 < (parts.step_seconds or 0) < 3600:
        # "Only on the hour" turns a shorter step into an hourly one.
        facts = {"every": (1, "hour")} | facts
    if "window" in facts:
        facts = without(facts, {"parts"})
    if "every" in keys or "monthly" in keys:
        facts = facts | {"says_every": True}
    if number := facts.get("number"):
        if not parts.step_seconds:
            raise Invalid(f"{number} of what? {SAY_ALL}")
        unit = "hour" if not parts.step_seconds % 3600 and number < 13 else "minute"
        return without(facts, {"number"}) | {"every": (number, unit)}
    if parts.step_seconds and clocks and not step_of(facts):
        is_a_number = keys.isdisjoint({"at", "am", "pm", "TIME"}) and clocks[0].half in ("", "24")
        if is_a_number and not (clocks[1:] or clocks[0].minute):
            return in_terms_of(without(facts, {"clocks"}) | {"number": clocks[0].hour}, parts, keys)
        if (is_all or clocks[1:]) and facts.keys().isdisjoint({"every", "daily"}):
            return facts | {"every": (1, "day")}
    if parts.step_seconds and "daily" in facts and not keys.isdisjoint({"daily", "once"}):
        return {"every": (1, "day")} | facts
    if not (parts.step_seconds or step_of(facts)) and facts.get("start", {}).keys() == {"clocks"}:
        # For a rule with no step, "start at 10" sets the time of day.
        return {**without(facts, {"start"}), **facts["start"]}
    if (window := facts.get("window")) and parts.window and None in window:
        edges = zip(window, parts.window, strict=True)
        return facts | {"window": tuple(new or clock_at(old) for new, old in edges)}
    is_one_day = len(facts.get("weekdays", ())) == 1 and ONCE_SLOTS.isdisjoint(facts)
    is_of_the_rule = is_all or len(parts.weekdays) < 5 or "every" in facts
    if is_one_day and is_of_the_rule and "this" not in keys:
        facts = facts | {"repeats": True}
        is_an_nth_weekday = len(parts.weekdays) == 1 and parts.positions
        if is_an_nth_weekday and facts.keys().isdisjoint({"says_every", "every"}):
            return without(facts, {"weekdays"}) | {"nth": (parts.positions, facts["weekdays"])}
    return facts


def with_window_edges(facts: Facts, parts: Parts) -> Facts:
    """Read "from 8am" and "until 3pm" as new edges of the rule's window, if it has one."""
    edges = {
        b: facts[b]["clocks"][0] for b in ("start", "end") if facts.get(b, {}).keys() == {"clocks"}
    }
    if not (edges and parts.window) or "window" in facts:
        return facts
    first, last = map(clock_at, parts.window)
    rest = {slot: value for slot, value in facts.items() if slot not in edges}
    return rest | {"window": (edges.get("start", first), edges.get("end", last))}


def without_end(old: Timetable) -> Timetable:
    """Remove the end that a recurrence has in its own text, from UNTIL or COUNT."""
    if not isinstance(old.rule, Recurrence):
        return old
    patterns = tuple(replace(each, until=datetime.max) for each in old.rule.patterns)
    return replace(old, rule=replace(old.rule, patterns=patterns))


def with_rule(old: Timetable, rule: Rule, now: datetime) -> Timetable:
    """Replace the rule, but keep the start and the excepted dates, which cron can't express."""
    if isinstance(rule, Cron) and isinstance(old.rule, Cron) and rule.fields == old.rule.fields:
        return old
    new = Timetable(rule, old.starts_at)
    dates = _dates_to_come(old.parts, wall_of(now, rule.zone).date())
    if not dates:
        return new
    parts = replace(new.parts, except_dates=dates)
    if not parts.weekdays:
        raise Invalid("That rule can't keep the excepted dates. Edit it to 'no exceptions' first.")
    return Timetable(parts.rule(rule.zone, new.begins_after(now)), old.starts_at, parts)


def with_recurrence(old: Timetable, text: str, now: datetime) -> Timetable:
    """Replace the rule with an RRULE. If it has no DTSTART, keep the start and excepted dates."""
    zone = old.rule.zone
    if read_lines(text, zone).start:
        rule = Recurrence.parse(text, zone, now)
        return old if rule == old.rule else Timetable(rule)
    start = old.rule.patterns[0].start if isinstance(old.rule, Recurrence) else None
    rule = Recurrence.parse(text, zone, now, anchor=start)
    if isinstance(old.rule, Recurrence):
        rule = replace(rule, excluded=rule.excluded | old.rule.excluded)
    return old if rule == old.rule else Timetable(rule, old.starts_at)


def with_step(old: Timetable, step: timedelta, now: datetime) -> Timetable:
    """Change only the step, for `every_seconds`. The window, days and exceptions stay."""
    parts, today = old.parts, wall_of(now, old.rule.zone).date()
    is_bounded = parts.step_seconds and (parts.window or not parts.is_every_day)
    if not (is_bounded or parts.except_times or _dates_to_come(parts, today)):
        return old.every(step, now)
    return retime(old, {"every": (step.total_seconds(), "second")}, Setting(now, old.rule.zone))


def _interval(old: Timetable, named: set[str], facts: Facts, setting: Setting) -> Timetable | None:
    """Return a new `Interval` timetable if the edit names only a length or a start, else None."""
    assert isinstance(old.rule, Interval)
    seconds = step_of(facts)
    if named - {"start"} != ({"every"} if seconds else set()):
        return None
    if seconds and seconds > LONGEST_SECONDS:
        raise Invalid("An interval is at most 100 years.")
    step = timedelta(seconds=seconds) if seconds else old.rule.every
    if "start" not in named:
        return old.every(step, setting.now)
    first = old.starts_at or setting.now + step
    if old.starts_at and not step % DAY and facts["start"].keys().isdisjoint(CLOCK_SLOTS):
        usual = since_midnight(wall_of(old.rule.first, setting.zone).time())
        first = at(wall_of(first, setting.zone).date(), usual, setting)
    return replace(old, rule=Interval(setting.zone, first, step))


def _recomposed(
    old: Timetable, parts: Parts, named: set[str], facts: Facts, setting: Setting
) -> Timetable:
    """Build a new rule from the edit's facts and the parts of the old rule that it leaves alone."""
    names_only_times = named <= TIME_SLOTS | ({"every"} if step_of(facts) else set())
    names_days = "daily" in facts or not RULE_DAY_SLOTS.isdisjoint(facts)
    if not (parts.weekdays or names_only_times or names_days):
        raise Invalid(SAY_ALL)
    whole = _with_kept_times(facts, parts, setting)
    whole = _with_kept_days(whole, parts)
    whole["but"] = (*_kept_exceptions(whole, facts, parts, setting), *facts.get("but", ()))
    if not whole["but"]:
        del whole["but"]
    if whole.get("every") == (parts.interval, parts.unit) and "start" not in facts:
        setting.anchor = old.anchor()
    said_before = len(setting.notes)
    whole = with_bounds(whole, is_frequent=step_of(whole) is not None)
    rule, new = rule_from(whole, old.begins_after(setting.now), setting)
    if "but" not in facts:  # Kept exceptions were explained when they were set.
        setting.notes[said_before:] = [
            n for n in setting.notes[said_before:] if "left out" not in n
        ]
    if new and _is_same(new, parts) and named.isdisjoint({"start", "no_exceptions"}):
        return replace(old, stated_parts=new if parts.weekdays else None)
    if new and names_only_times and (kept_as_written := on_same_days(old.rule, new)):
        days = {name: getattr(parts, name) for name in ("unit", "interval", "weekdays")}
        return Timetable(kept_as_written, old.starts_at, replace(new, **days))
    if not (parts.weekdays or names_days):
        raise Invalid(SAY_ALL)
    return Timetable(rule, old.starts_at, new)


def _is_same(one: Parts, other: Parts) -> bool:
    """Whether two `Parts` give the same times. The unit matters only with an interval above 1."""
    names = ["interval", "weekdays", "positions", "months", "times", "except_dates"]
    names += ["unit"] if one.interval > 1 else []
    return all(getattr(one, name) == getattr(other, name) for name in names)


def _with_kept_times(facts: Facts, parts: Parts, setting: Setting) -> Facts:
    facts, step = facts | {"repeats": True}, step_of(facts)
    if step and not step % 86_400 and not parts.step_seconds:
        # "Every 24 hours" becomes daily, so that the rule keeps its time of day.
        facts["every"], step = (step // 86_400, "day"), None
    has_few_times = not parts.step_seconds or 0 < len(parts.times) <= MOST_USUAL_TIMES
    if has_few_times:
        setting.usual_times = tuple(time(*divmod(each, 60)) for each in parts.times)
    # "Daily" removes a rule's weekdays. If the rule already runs every day, it means once a day.
    is_calendar = facts.keys() & {"every", "times_per"} or ("daily" in facts and parts.is_every_day)
    if parts.step_seconds and not step and not is_calendar:
        if CLOCK_SLOTS.isdisjoint(facts):
            facts["every"] = (step := parts.step_seconds, "second")
        elif not has_few_times and facts.keys().isdisjoint({"daily", *RULE_DAY_SLOTS}):
            raise Invalid(SAY_ALL)
    if step and parts.window and "all_day" not in facts:
        facts.setdefault("window", tuple(map(clock_at, parts.window)))
    if step and any(parts.past_the_hour) and ("window" not in facts or step >= 3600):
        facts.setdefault("minutes", sorted({m % max(step // 60, 1) for m in parts.past_the_hour}))
    return facts


def _with_kept_days(facts: Facts, parts: Parts) -> Facts:
    """Keep the old days if they suit the new cadence: "monthly" can't keep "on Mondays"."""
    names_days = not RULE_DAY_SLOTS.isdisjoint(facts)
    if "every" not in facts and "daily" not in facts and "times_per" not in facts:
        fits = parts.unit in (("week",) if "weekdays" in facts else ("month", "year"))
        if parts.interval > 1 and (not names_days or (fits and "says_every" not in facts)):
            facts = facts | {"every": (parts.interval, parts.unit)}
    count, unit = facts.get("every", (1, "")) if not step_of(facts) else (1, "")
    kept: Facts = {}
    if not names_days and "daily" not in facts:
        is_weekly = unit == "week" and (count > 1 or len(parts.weekdays) < 5)
        if parts.positions and unit not in ("day", "week"):
            kept["nth"] = (parts.positions, parts.weekdays)
        elif not parts.positions and parts.weekdays not in (ALL_DAYS, ()):
            is_same = (count, unit) == (parts.interval, parts.unit)
            kept |= {"weekdays": parts.weekdays} if not unit or is_weekly or is_same else {}
    # One month is a yearly rule's date. Several are a season, which any cadence can keep.
    is_a_date = len(parts.months) == 1 and parts.positions
    keeps_date = "daily" not in facts and "weekdays" not in facts and unit in ("", "year")
    if parts.months != ALL_MONTHS and unit != "quarter" and (keeps_date or not is_a_date):
        kept["months"] = tuple(sorted({*parts.months, *parts.except_months}))
        if kept["months"] == ALL_MONTHS:
            del kept["months"]
    if "weekdays" in kept:
        kept["weekdays"] = tuple(sorted({*parts.weekdays, *parts.except_weekdays}))
    if not (kept.keys() | facts.keys()) & {"every", *RULE_DAY_SLOTS}:
        kept["daily"] = True
    return kept | facts


def _kept_exceptions(whole: Facts, said: Facts, parts: Parts, setting: Setting) -> list[Facts]:
    """Return the old exceptions, except those whose day, month or time the edit asks for."""
    kept: list[Facts] = []
    asked = said.get("weekdays", ()) if len(said.get("weekdays", ())) < 5 else ()
    weekdays = tuple(day for day in parts.except_weekdays if day not in asked)
    is_by_month = whole.keys() & {"monthdays", "nth"} or whole.get("every", (1, ""))[1] in BY_MONTH
    if weekdays and not is_by_month:
        kept.append({"weekdays": weekdays})
    if parts.except_months and "months" not in said:
        kept.append({"months": parts.except_months})
    if CLOCK_SLOTS.isdisjoint(said):
        kept += [{"clocks": (clock_at(each),)} for each in parts.except_times]
    dates = _dates_to_come(parts, setting.today)
    return kept + [on_date(date.fromisoformat(day)) for day in dates]


def _dates_to_come(parts: Parts, today: date) -> tuple[str, ...]:
    return tuple(day for day in parts.except_dates if day >= f"{today:%Y%m%d}")


def clock_at(minutes: int) -> Clock:
    return Clock(*divmod(minutes, 60), half="24")
