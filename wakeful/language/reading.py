"""Reading a whole request: find its phrases, tell the time from the task, and make a rule."""

from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta, tzinfo

from wakeful.errors import Invalid, quote
from wakeful.language.attribution import Whose, attribute
from wakeful.language.facts import Facts, NotUnderstood, Setting, repeats, step_of, without
from wakeful.language.leftovers import check_nothing_is_left
from wakeful.language.parts import Kind
from wakeful.language.parts.spans import Span
from wakeful.language.phrases import Phrase, Request
from wakeful.language.remainder import check_the_remainder
from wakeful.language.resolve.dates import add
from wakeful.language.resolve.times import DAY, window_of
from wakeful.language.resolve.timetables import Options, timetable_from
from wakeful.language.runs import Role, Run, runs_of
from wakeful.language.task import CONDITION, has_a_goal, options_among, task_of
from wakeful.timing import NoTimes, Once, find_zone
from wakeful.timing.clock_changes import wall_of
from wakeful.timing.timetable import Timetable

POLLED = {
    "every": (15, "minute"),
    "note": "It has a condition but no cadence, so it is checked every 15 minutes until cancelled.",
}
LOOPS = (
    "Its 'until' was taken as a goal: it ends when its agent says that it is done. To have it go "
    "on regardless, turn until_done off."
)
IS_BOTH = (
    "{} stays in the task, and was also taken as {} of the schedule. If it is only the task's, "
    "put it in quotes; if only the schedule's, put a comma before it."
)
IS_THE_TASKS = (
    "{} was left in the task. If it says when to run, put it beside the rest of the time."
)


@dataclass(frozen=True)
class Reading:
    text: str
    timetable: Timetable | None = None
    """None only in an edit that keeps the time."""
    options: Options = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def without_loop(self) -> "Reading":
        options = without(self.options, {"until_done"})
        return replace(self, options=options, notes=tuple(n for n in self.notes if n != LOOPS))


@dataclass(frozen=True)
class Said:
    """A request, taken apart."""

    task: str
    facts: Facts
    options: Options
    own_words: str
    """The task without the words that it shares with the time."""


def read_request(text: str, zone: tzinfo, now: datetime, needs_a_time: bool = True) -> Reading:
    """Read a request's task, timetable and options, or raise Invalid with the reason."""
    setting = Setting(now, zone)
    said = take_apart(text, setting)
    facts = said.facts
    if not facts and not needs_a_time:
        return Reading(said.task, Timetable(NoTimes(zone)), said.options, tuple(setting.notes))
    if not facts and "nag_seconds" in said.options:
        facts = {"delay": Span(seconds=said.options["nag_seconds"])}
    if not facts and CONDITION.search(said.task):
        facts = POLLED
    if not facts:
        raise NotUnderstood(
            f"No time was found in {quote(text)}. Start with one, such as 'in 20 minutes', "
            "'tomorrow at 9' or 'every weekday at 17:00'."
        )
    timetable, limits = timetable_from(facts, setting)
    options = said.options | limits
    is_a_loop = repeats(facts) and "nag_seconds" not in options
    if is_a_loop and has_a_goal(said.own_words, is_frequent=step_of(facts) is not None):
        options["until_done"] = True
        setting.notes.append(LOOPS)
    return Reading(said.task, timetable, options, notes_of(facts, setting))


def read_instant(text: str, zone: tzinfo, now: datetime, default: time) -> datetime:
    """Words that name one time and nothing else. A day alone is at `default`."""
    setting = Setting(now, zone, usual_times=(default,))
    said = take_apart(text, setting)
    rule = timetable_from(said.facts, setting)[0].rule
    if said.task or said.options or not isinstance(rule, Once):
        raise Invalid(f"{quote(text)} is not one time. Write it like 'Monday at 9'.")
    return rule.at


def read_length(text: str, zone: tzinfo, now: datetime) -> timedelta | None:
    """The duration of words such as "half an hour" or "2 weeks". None for any other words."""
    try:
        said = take_apart(f"in {text}", Setting(now, zone))
    except Invalid:
        return None
    if said.task or said.options or said.facts.keys() != {"delay"}:
        return None
    span, today = said.facts["delay"], wall_of(now, zone).date()
    return timedelta((add(today, span) - today).days, span.seconds)


def take_apart(text: str, setting: Setting) -> Said:
    """Split a request into task, time and options. Assumptions are added to `setting.notes`."""
    request = Request(unwrapped(text.strip()))
    phrases = request.phrases()
    options = options_among(request, phrases)
    found = attribute(runs_of(request, [each for each in phrases if each.kind != Kind.OPTION]))
    only_time, both = found.runs[Whose.TIME], found.runs[Whose.BOTH]
    events = [
        run
        for run in found.runs[Whose.TASK]
        if run.role == Role.EVENT or "offset" in only_time[0].slots
    ]
    check_nothing_is_left(request, phrases, only_time + both, found.facts)
    check_the_remainder(
        request,
        [
            *only_time,
            *both,
            *events,
            *found.runs[Whose.LIKELY_THE_TASKS],
            *(phrase for phrase, _ in options),
        ],
        found.facts,
    )
    facts = _with_zone_of_place(found.facts, only_time + both, setting)
    facts, holidays = without_holidays(facts)

    shared_options = [Run(request, [phrase]) for phrase, is_shared in options if is_shared]
    setting.notes += [IS_BOTH.format(run.quoted, "a limit") for run in both]
    setting.notes += [IS_BOTH.format(run.quoted, "an option") for run in shared_options]
    setting.notes += [IS_THE_TASKS.format(run.quoted) for run in found.runs[Whose.LIKELY_THE_TASKS]]

    cut = [(run.start, run.end) for run in only_time]
    cut += [(phrase.start, phrase.end) for phrase, is_shared in options if not is_shared]
    task = task_of(request, cut)
    own_words = task_of(request, cut + [(run.start, run.end) for run in both]) if both else task
    said = options_of(request, [phrase for phrase, _ in options], setting) | holidays
    return Said(task, facts, said, own_words)


def unwrapped(text: str) -> str:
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


def _with_zone_of_place(facts: Facts, chosen: list[Run], setting: Setting) -> Facts:
    """In "at 9 in Tokyo", Tokyo may be where the clock is, or where the task is."""
    if not (place := facts.get("place")):
        return facts
    run = next(run for run in chosen if "place" in run.slots)
    offsets = {setting.now.astimezone(z).utcoffset() for z in (setting.zone, find_zone(place))}
    if len(offsets) > 1 and "clocks" in facts and "zone" not in facts:
        city = place.rpartition("/")[2].replace("_", " ")
        raise Invalid(f"{run.quoted} may or may not name a zone. Write '{city} time' or 'my time'.")
    if "place" in run.phrases[-1].facts:
        run.phrases.pop()
    return without(facts, {"place"})
