"""Reads a time or a length on its own, as in a field, a flag, or "postpone 30m"."""

import re
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from wakeful.errors import Invalid, quote
from wakeful.language.facts import NotUnderstood, Setting
from wakeful.language.grammar import PARTS
from wakeful.language.parts import Kind
from wakeful.language.parts.spans import Span
from wakeful.language.phrases import Request
from wakeful.language.reading import notes_of, take_apart
from wakeful.language.resolve.dates import add
from wakeful.language.resolve.timetables import timetable_from
from wakeful.timing import Once, parse_instant, rfc3339
from wakeful.timing.instants import DEFAULT_HOUR, LONGEST, LONGEST_SECONDS, YEARS, Reading

NAMES_A_STRETCH = re.compile(r"(?i)(?:over|through|thru|during|this|today|tonight|all|for|on)\b")


def read_moment(
    text: str, zone: tzinfo, now: datetime, default: time = time(DEFAULT_HOUR)
) -> Reading:
    """Read a date and time, or words such as "Monday at 9". A day alone is at `default`."""
    try:
        return parse_instant(text, zone, now, default)
    except Invalid as error:
        if len(text) > LONGEST:
            raise
        refusal = error
    setting = Setting(now, zone, usual_times=(default,))
    try:
        said = take_apart(text, setting)
        is_only_a_time = said.facts and not (said.task or said.options)
        rule = timetable_from(said.facts, setting)[0].rule if is_only_a_time else None
    except NotUnderstood:
        rule = None
    except Invalid as error:
        # Text that starts with a digit gets the ISO 8601 error, and other text the grammar's.
        raise (refusal if text.strip()[:1].isdigit() else error) from None
    if not isinstance(rule, Once) or rule.at.year not in YEARS:
        raise refusal
    return Reading(rule.at, notes_of(said.facts, setting))


def seconds_in(text: str, now: datetime | None = None) -> int | None:
    """Read a length such as "1h 30m" or "half an hour". Months count from `now`, if it is given."""
    words = Request(text[:LONGEST].strip())
    start = int(words.key(0) in ("for", "in", "every"))
    span: Span | None = PARTS["span"].readings(words, start).get(len(words.tokens))
    if span is None or len(text) > LONGEST:
        return None
    if span.rough_seconds > LONGEST_SECONDS or not (span.months or span.workdays):
        return round(span.rough_seconds)
    if now is None:
        return None
    return round((add(now.date(), span) - now.date()).total_seconds() + span.seconds)


def mentions_a_time(text: str) -> bool:
    """Whether the text has a time, a length or a number in it, outside quotes."""
    words = Request(text[:500])
    is_counted = (key in ("NUM", "ORD", "twice") for key in words.keys)
    is_named = (words.is_a(part, at) for part in ("spelt", "unit") for at in range(len(words.keys)))
    return any(is_counted) or any(is_named) or any(p.kind != Kind.OPTION for p in words.phrases())


def arguments_of(verb: str, typed: str, now: datetime, is_labelled: bool = False) -> dict[str, Any]:
    """Return a verb's API fields from the words typed after it.

    `is_labelled` is set for a form field whose label already says "until".
    """
    typed = re.sub(r"(?i),? please$", "", typed.strip())
    words = re.sub(r"(?i)^(until|till?|to|by) +", "", typed)
    has_a_link = words != typed
    if verb == "transfer":
        heir, *replaced = re.split(r"(?i)\s+instead of\s+", words, maxsplit=1)
        return {"to": heir, "instead_of": "".join(replaced)}
    if verb not in ("pause", "snooze", "postpone") or not (words or verb == "postpone"):
        return {}
    if seconds := min(seconds_in(words, now) or 0, LONGEST_SECONDS):
        end = now + timedelta(seconds=seconds)
        return {"until": rfc3339(end)} if verb == "pause" else {"seconds": seconds}
    if verb == "snooze":
        raise Invalid(f"{quote(typed)} is not a length of time. Write it like 30m, 2h or 1d.")
    at = f"at {words}" if has_a_link and re.fullmatch("[0-9]{1,2}", words) else words
    if verb == "postpone" and (not at or at.isdigit() or re.match("(?i)over |through ", typed)):
        raise Invalid("Say by how much or to when, such as 30m or tomorrow at 9.")
    is_an_end = not NAMES_A_STRETCH.match(at) and (is_labelled or at[0].isdigit())
    if verb == "pause" and not (has_a_link or is_an_end):
        raise Invalid(
            f"{quote(typed)} does not say when the pause ends. It starts now: say 'until Monday' "
            "or 'for 2 days'."
        )
    return {"until" if verb == "pause" else "at": at}
