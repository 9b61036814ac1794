"""Reading a whole request: phrases, then whose they are, then a rule."""

from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from typing import Any

from schedules.language import edits, retiming
from schedules.language.attribution import time_runs
from schedules.language.bounds import end_of, start_of, with_bounds
from schedules.language.facts import CLOCK_SLOTS, Facts, NotUnderstood, Setting, repeats, step_of
from schedules.language.leftovers import check_nothing_is_left
from schedules.language.once import instant_from, on_date
from schedules.language.parts import Kind
from schedules.language.parts.days import ALL_DAYS
from schedules.language.parts.spans import Span
from schedules.language.phrases import Phrase, Request
from schedules.language.recurring import rule_from
from schedules.language.runs import Run, runs_of
from schedules.language.task import CONDITION, options_among, task_of
from schedules.language.times import DAY, window_of
from wakeful.errors import Invalid, quote
from wakeful.timing import Once, Rule, find_zone
from wakeful.timing.words import in_words

POLLED = {
    "every": (15, "minute"),
    "note": "It has a condition but no cadence, so it is checked every 15 minutes until cancelled.",
}


@dataclass(frozen=True)
class Reading:
    text: str
    rule: Rule | None = None
    """None only in an edit that keeps the time."""
    after: datetime | None = None
    """Its first time is after this, where that is later than now."""
    options: dict[str, Any] = field(default_factory=dict)
    """Under the names, and in the form, of the API's fields."""
    notes: tuple[str, ...] = ()


def read_request(text: str, zone: tzinfo, now: datetime) -> Reading:
    """Right, or raises Invalid with the reason."""
    task, facts, options = _take_apart(text, Setting(now, zone))
    if not facts and "nag_seconds" in options:
        facts = {"delay": Span(seconds=options["nag_seconds"])}
    if not facts and CONDITION.search(task):
        facts = POLLED
    if not facts:
        raise NotUnderstood(
            f"No time was found in {quote(text)}. Start with one, such as 'in 20 minutes', "
            "'tomorrow at 9' or 'every weekday at 17:00'."
        )
    return _resolve(task, facts, options, Setting(now, zone))


def read_edit(text: str, rule: Rule, now: datetime) -> Reading:
    """What it doesn't say is empty: the text, the rule, or any option."""
    text, keeps_task = edits.without_framing(text)
    if new_text := edits.new_text_in(text):
        return Reading(_unwrapped(new_text))
    setting = Setting(now, rule.zone, retiming.usual_times(rule, now))
    left, facts, options = _take_edit_apart(edits.without_asides(text), setting)
    task = edits.new_task(left, keeps_task)
    slots = facts.keys() - {"zone", "note"}
    if slots and slots <= CLOCK_SLOTS:
        setting.zone = find_zone(facts.get("zone", str(rule.zone)))
        rule = retiming.at_other_times(rule, facts, setting)
        return Reading(task, rule, None, options, tuple(setting.notes))
    if rule.recurring and slots and slots <= {"end", "lasting", "count"}:
        return Reading(task, options=options | _limits(facts, now, setting))
    return _resolve(task, facts, options, setting) if facts else Reading(task, options=options)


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
    own_zone, after = setting.zone, None
    setting.zone = find_zone(facts["zone"]) if "zone" in facts else own_zone
    if facts.keys() <= {"zone", "same_time"}:
        raise NotUnderstood("It names no time. Add one, such as 'at 9'.")
    if len(facts.get("weekdays", ())) > 2:  # "Mon-Fri at 9" needs no "every".
        facts = facts | {"repeats": True}
    if "rolls" in facts and (repeats(facts) or facts["nth"] != ((-1,), ALL_DAYS)):
        # "The first Monday of the month" is every month's. "The end of the month" is this one's.
        cadence = {} if repeats(facts) else {"every": (1, facts["of"])}
        facts = {s: v for s, v in facts.items() if s not in ("rolls", "period")} | cadence
    if repeats(facts):
        facts = with_bounds(facts, is_frequent=step_of(facts) is not None)
        after = start_of(facts, setting)
        rule, options = rule_from(facts, after, setting), options | _limits(facts, after, setting)
    else:
        rule = Once(setting.zone, _instant(facts, setting, own_zone))
    notes = dict.fromkeys([*setting.notes, *filter(None, [facts.get("note")])])
    return Reading(task, rule, after, options, tuple(notes))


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
