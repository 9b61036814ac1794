"""Reads a whole request: finds its phrases, separates the time from the task, and makes a rule."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo

from wakeful.errors import Invalid, quote
from wakeful.language.edges import LONGEST, Edge, head_of, tail_of
from wakeful.language.facts import (
    CLOCK_SLOTS,
    Facts,
    NotUnderstood,
    Setting,
    completes,
    is_complete,
    repeats,
    step_of,
    without,
)
from wakeful.language.middle import (
    check_nothing_is_beside,
    check_nothing_is_left,
    check_the_middle,
    counted_from_event,
    runs_within,
    time_within,
)
from wakeful.language.ownership import is_an_option_within
from wakeful.language.parts import Kind
from wakeful.language.parts.spans import Span
from wakeful.language.phrases import Phrase, Request
from wakeful.language.resolve.times import DAY, window_of
from wakeful.language.resolve.timetables import Options, timetable_from
from wakeful.language.task import CONDITION, has_a_goal, lead_in_of, task_between
from wakeful.language.tokens import ALARMS, ASKS
from wakeful.timing import NoTimes, find_zone
from wakeful.timing.timetable import Timetable

CLOCK = re.compile(r"(?i)(?<![\w:])[0-9]{1,2}(?::[0-9]{2}(?![\w:])| ?[ap]m\b)")
"""Matches a time of day. A task that has one is not polled, even if it has a condition."""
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
    """None only for an edit that leaves the time unchanged."""
    options: Options = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    lead_in: str = ""
    """Words such as "remind me to", which came before the time and so are not in the task."""
    is_a_delay: bool = False
    """True for a single time that counts from now and names no time of day."""

    def without_loop(self) -> "Reading":
        options = without(self.options, {"until_done"})
        return replace(self, options=options, notes=tuple(n for n in self.notes if n != LOOPS))


@dataclass(frozen=True)
class Said:
    """A request split into its task, the facts about its time, and its options."""

    task: str
    facts: Facts
    options: Options
    lead_in: str


def read_request(text: str, zone: tzinfo, now: datetime, needs_a_time: bool = True) -> Reading:
    """Read a request's task, timetable and options, or raise Invalid with the reason."""
    setting = Setting(now, zone)
    said = take_apart(text, setting, needs_a_time=needs_a_time)
    facts = said.facts
    if not facts and not needs_a_time:
        return Reading(said.task, Timetable(NoTimes(zone)), said.options, tuple(setting.notes))
    if not facts and "nag_seconds" in said.options:
        facts = {"delay": Span(seconds=said.options["nag_seconds"])}
    if not facts and CONDITION.search(said.task) and not CLOCK.search(said.task):
        facts = POLLED
    if not facts:
        raise NotUnderstood(
            f"No time was found in {quote(text)}. Start with one in English, such as "
            "'in 20 minutes', 'tomorrow at 9' or 'every weekday at 17:00'."
        )
    timetable, limits = timetable_from(facts, setting)
    options = said.options | limits
    is_a_loop = repeats(facts) and "nag_seconds" not in options
    if is_a_loop and has_a_goal(said.task, is_frequent=step_of(facts) is not None):
        options["until_done"] = True
        setting.notes.append(LOOPS)
    is_a_delay = "delay" in facts and CLOCK_SLOTS.isdisjoint(facts) and not repeats(facts)
    notes = notes_of(facts, setting)
    return Reading(said.task, timetable, options, notes, said.lead_in, is_a_delay)


def take_apart(
    text: str, setting: Setting, known: Facts | None = None, needs_a_time: bool = True
) -> Said:
    """Read the time and options at both ends of a request. The words between are the task.

    `known` holds the facts of a time that was given before this text, as in an edit.
    """
    request, known = Request(unwrapped(text.strip())), known or {}
    head, tail, shared = _edges(request, known)
    task = range(head.end, tail.phrases[0].start if tail.phrases else len(request.tokens))
    is_sealed = head.is_before_a_seal
    is_closed = is_sealed and is_complete(known | head.said) and "offset" not in head.said
    unread = range(shared[0].end, task.stop) if shared else task
    inner = [] if is_closed else runs_within(request, unread)
    within = [] if is_sealed else [r for r in inner if is_an_option_within(request, r.phrases[0])]
    inner = [each for each in inner if each not in within]
    shared += [each.phrases[0] for each in within]
    read = Edge(request, head.phrases + shared + tail.phrases)
    lacks_a_time = needs_a_time and not (known or read.times)
    run = time_within(inner) if lacks_a_time else None
    if run:
        inner.remove(run)
        read.phrases += run.phrases
        check_nothing_is_beside(run)
        # Words before a late "remind me" only give the reason, so they aren't checked.
        is_sealed = run.start > 3

    facts = read.facts()
    if "offset" in facts:
        facts = counted_from_event(facts, inner)
    elif facts or known or CONDITION.search(request.text):
        check_the_middle(inner, known | facts, head, is_sealed)
    check_nothing_is_left(head, tail, task, known | facts, is_sealed)
    if facts.keys() == {"lasting"} and not ALARMS.isdisjoint(request.keys[:LONGEST]):
        # In "a timer for 10 minutes", the length is a delay.
        facts = {"delay": facts["lasting"]}
    facts, holidays = without_holidays(_without_place(facts, head, setting))
    options = options_of(request, read.options, setting) | holidays
    return Said(task_between(head, tail), facts, options, lead_in_of(head))


def _describes_the_task(head: Edge) -> bool:
    """Whether the head is one word that may describe a noun, as in "weekly report on Fridays"."""
    request = head.request
    is_weak = [each.kind for each in head.phrases] in ([Kind.ADJECTIVE], [Kind.BARE])
    has_an_object = request.is_a_verb(head.end) and not request.phrase_at(head.end + 1, False)
    is_an_order = has_an_object or request.key(head.end) in ASKS
    # The "3D" of "3D print it at 5pm" is a name, not three days.
    is_a_name = [each.kind for each in head.phrases] == [Kind.TERSE]
    return is_a_name or (is_weak and request.is_noun(head.end) and not is_an_order)


def _edges(request: Request, known: Facts) -> tuple[Edge, Edge, list[Phrase]]:
    """Return the head, the tail, and any phrase that both sets the time and stays in the task."""
    head = head_of(request)
    if _describes_the_task(head):
        tail = tail_of(head, {}, is_sealed=False)
        if tail.times:
            is_needed = completes(tail.said, without(head.said, {"delay"}))
            is_needed |= repeats(head.said) and not repeats(tail.said)
            return Edge(request), tail, head.phrases if is_needed else []
    is_sealed = head.is_before_a_seal
    if "offset" in head.said or (is_sealed and is_complete(known | head.said)):
        return head, Edge(request), []
    return head, tail_of(head, known | head.said, is_sealed), []


def unwrapped(text: str) -> str:
    """Remove a pair of quotes or backticks that encloses the whole text."""
    is_wrapped = len(text) > 2 and text[0] == text[-1] in "\"'`" and text.count(text[0]) == 2
    return text[1:-1] if is_wrapped else text


def without_holidays(facts: Facts) -> tuple[Facts, Options]:
    """Move holidays out of the exceptions, since they are stored as an option."""
    exceptions = facts.get("but", ())
    places = {each["holidays"] for each in exceptions if "holidays" in each}
    if len(places) > 1:
        raise Invalid("It names the holidays of two places, and a schedule has those of one.")
    others = tuple(each for each in exceptions if "holidays" not in each)
    rest = without(facts, {"but"}) | ({"but": others} if others else {})
    return rest, {"holidays": places.pop()} if places else {}


def options_of(request: Request, phrases: list[Phrase], setting: Setting) -> Options:
    options: Options = {}
    for phrase in phrases:
        for name, value in phrase.facts.items():
            if options.setdefault(name, value) != value:
                words = quote(request.words(phrase.start, phrase.end))
                raise Invalid(f"{words} contradicts what was said before it. Keep one of the two.")
    if edges := options.get("quiet_hours"):
        ends = (datetime.min + each % DAY for each in window_of(edges, replace(setting, notes=[])))
        options["quiet_hours"] = "-".join(f"{each:%H:%M}" for each in ends)
    return options


def notes_of(facts: Facts, setting: Setting) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*setting.notes, *filter(None, [facts.get("note")])]))


def _without_place(facts: Facts, head: Edge, setting: Setting) -> Facts:
    """Leave a bare place to the task, or refuse if it could change the time.

    In "at 9 in Tokyo", Tokyo may be the time zone, or where the task happens.
    """
    place = facts.get("place")
    if not place:
        return facts
    offsets = {setting.now.astimezone(z).utcoffset() for z in (setting.zone, find_zone(place))}
    if len(offsets) > 1 and "clocks" in facts and "zone" not in facts:
        city = place.rpartition("/")[2].replace("_", " ")
        raise Invalid(
            f"{city} could be the time zone, or part of the task. Write '{city} time' or 'my time'."
        )
    if head.phrases and "place" in head.phrases[-1].facts:
        head.phrases.pop()
    return without(facts, {"place"})
