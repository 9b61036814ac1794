"""A request that changes a schedule says only what is new."""

import re
from dataclasses import replace
from datetime import datetime, time

from schedules.language.facts import Facts, Setting
from schedules.language.patterns import Pattern
from schedules.language.times import at, times_of
from wakeful.errors import Invalid
from wakeful.timing import Cron, Once, Recurrence, Rule
from wakeful.timing.clock_changes import wall_of

IT = r"(?:it|this|that|the)(?: (?:schedule|one|task|time|timing))?"
PART = r"(?:schedule|time|timing|task|text)"
KEPT = (
    rf"(?:keep (?:the |its )?(?:same |current )?|same ){PART}"
    rf"(?: and (?:the )?(?:same )?{PART})?(?: the same)?\b"
)
KEPT_CLAUSE = re.compile(
    rf"^(?:please )?{KEPT}[,;]?(?: (?:but|and)\b)?|(?:[,;](?: but| and)?| but) {KEPT}\.?$",
    re.IGNORECASE,
)
ONLY_KEPT = re.compile(rf"(?:and )?(?:at |with )?(?:the )?{KEPT}\.?", re.IGNORECASE)
NEW_TEXT = re.compile(r"^(?:change|set|update) (?:the )?(?:task|text|message) to:? ", re.IGNORECASE)
NEW_TIME = re.compile(
    rf"^(?:please )?(?:(?:change|move|reschedule|switch|set|update|push)(?: {IT})? (?:to|for)"
    rf"|(?:make|run|do) {IT}(?: run)?)\s+",
    re.IGNORECASE,
)
FILLERS = {"", "instead", "please", "and", "but", "now", "thanks", "only"}
MOST_USUAL_TIMES = 4


def without_framing(request: str) -> str:
    """Drops "keep the same schedule but" and its kin, which leave all as it is."""
    if not NEW_TEXT.match(request := request.strip()):
        request = KEPT_CLAUSE.sub("", request).strip(" ,;")
    return NEW_TEXT.sub("", request).strip()


def new_time_in(request: str) -> str | None:
    """The rest of "move it to …"."""
    found = NEW_TIME.match(request)
    return request[found.end() :] if found else None


def says_nothing(task: str) -> bool:
    return bool(ONLY_KEPT.fullmatch(task)) or FILLERS.issuperset(re.split(r"\W+", task.lower()))


def usual_times(rule: Rule, now: datetime) -> tuple[time, ...]:
    """Its times of day, if it has a few fixed ones."""
    coming = [rule.at] if isinstance(rule, Once) else rule.upcoming(now, 2 * MOST_USUAL_TIMES)
    times = {wall_of(each, rule.zone).time().replace(microsecond=0) for each in coming}
    return tuple(sorted(times)) if len(times) <= MOST_USUAL_TIMES else ()


def at_other_times(rule: Rule, facts: Facts, setting: Setting) -> Rule:
    """On the same days."""
    times = times_of(facts, setting)
    if isinstance(rule, Once) and len(times) == 1:
        return Once(setting.zone, at(wall_of(rule.at, rule.zone).date(), times[0], setting))
    daily = Pattern(times).rule(setting, setting.now)
    if isinstance(rule, Cron) and isinstance(daily, Cron) and setting.usual_times:
        days = rule.spec.split()[2:] or rule.fields[2:]
        return Cron.from_spec(" ".join([*daily.fields[:2], *days]), setting.zone)
    if (
        isinstance(rule, Recurrence)
        and len(times) == len(rule.patterns) == len(setting.usual_times) == 1
    ):
        hour, minute = divmod(times[0].seconds // 60, 60)
        parts = rule.patterns[0].parts | {"BYHOUR": str(hour), "BYMINUTE": str(minute)}
        text = ";".join(f"{name}={value}" for name, value in parts.items())
        return replace(rule, zone=setting.zone, patterns=(replace(rule.patterns[0], text=text),))
    raise Invalid("Say the whole of the new time, as in 'every weekday at 10'.")
