"""A run is a group of adjacent phrases. The words round it hint whether it is time or task."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from wakeful.errors import Invalid, quote
from wakeful.language.facts import (
    CLOCK_SLOTS,
    Facts,
    fit,
    names_a_day,
    names_an_hour,
    repeats,
    together,
    without,
)
from wakeful.language.parts import Kind
from wakeful.language.phrases import GLUE, Phrase, Request
from wakeful.language.vocabulary import (
    ALARMS,
    COUNTED_THINGS,
    DETERMINERS,
    NEVER_THE_TIME,
    SAYS_WHEN,
    STATES,
    TAKES_AT,
    TAKES_ON,
    words,
)

SETS_UP = words(
    """set up setup create add make schedule give send need want please can could you i me us a an
    MENTION"""
)
CORRECTS = {"sorry", "actually", "mean", "wait", "rather"}
AGAIN = {"then", "again", "also"}
NAMES_ITS_DAY = {"date", "weekdays", "monthdays", "nth"}


class Role(Enum):
    TIME = auto()
    DOUBTFUL = auto()
    """The time or the task: "call Bob Friday regarding…"."""
    EVENT = auto()
    """When something in the task happens: "the train leaves at 5pm"."""
    TASK = auto()


@dataclass
class Run:
    request: Request
    phrases: list[Phrase]

    @property
    def start(self) -> int:
        return self.phrases[0].start

    @property
    def end(self) -> int:
        return self.phrases[-1].end

    @property
    def quoted(self) -> str:
        return quote(self.request.words(self.start, self.end))

    @property
    def leads(self) -> bool:
        """Whether the run opens the request, or follows "remind me" or a mention."""
        before = self.request.key(self.start - 1)
        is_early = self.start <= 5 and before in ("me", "us", "MENTION", "please")
        return self.start == 0 or is_early or self.sets_an_alarm or self.is_asked_for

    @property
    def is_asked_for(self) -> bool:
        """Whether the run stands beside "remind me"."""
        after = self.end + (self.request.key(self.end) == ",")
        is_before = (
            self.request.asks_at(after)
            and self.request.key(self.end - 1) != "."
            and self.request.key(self.start - 1) not in NEVER_THE_TIME | SAYS_WHEN
        )
        return is_before or self.request.asks_at(self.start - 2)

    @property
    def is_a_clause(self) -> bool:
        return self.request.is_set_off(self.start) and self.request.closes(self.end)

    @cached_property
    def slots(self) -> set[str]:
        return {slot for phrase in self.phrases for slot in phrase.facts}

    @property
    def sets_an_alarm(self) -> bool:
        """As in "set a reminder for 3pm" and "a timer for 10 minutes"."""
        at = self.start - 1 if self.request.key(self.start) != "for" else self.start
        return self.request.key(at) == "for" and self.request.key(at - 1) in ALARMS

    @property
    def describes_an_alarm(self) -> bool:
        """As in "set up a daily reminder" and "schedule a weekly review"."""
        earlier = [self.request.key(at) for at in range(min(self.start, 6))]
        if earlier[-1:] not in (["a"], ["an"]) or not SETS_UP.issuperset(earlier):
            return False
        is_alarm = self.request.key(self.end) in ALARMS
        return is_alarm or ("schedule" in earlier and self.phrases[0].kind == Kind.ADJECTIVE)

    def facts(self) -> Facts:
        """Pieces between "and"s and commas are one time, unless they contradict each other."""
        times: list[Facts] = []
        for is_after_and, piece in self._pieces():
            both_name_days = times and all(
                each.keys() & {*NAMES_ITS_DAY, "daily"} for each in (times[-1], piece)
            )
            if times and fit(times[-1], piece) and not (is_after_and and both_name_days):
                times[-1] = together(times[-1], piece) or {}
            elif times and not self._is_a_list(times[-1], piece):
                raise self._disagreement()
            else:
                times.append(piece)
        return times[0] | ({"others": tuple(times[1:])} if times[1:] else {})

    def _is_a_list(self, one: Facts, other: Facts) -> bool:
        """Whether two times are joined by "and" or "then", or are alike: "Mon at 9, Fri at 5"."""
        is_joined = not {"and", "then"}.isdisjoint(
            self.request.keys[self.start : min(self.end, self.start + 100)]
        )
        return bool(is_joined or (one.keys() & other.keys()) - {"note"})

    def _disagreement(self) -> Invalid:
        return Invalid(f"{self.quoted} gives two times that disagree. Keep one, or write 'and'.")

    def _pieces(self) -> list[tuple[bool, Facts]]:
        pieces: list[tuple[bool, Facts]] = []
        end = None
        for phrase in self.phrases:
            between = {self.request.key(at) for at in range(end or phrase.start, phrase.start)}
            if pieces and between & CORRECTS:  # "On Friday, no sorry, Thursday"
                pieces[-1] = (pieces[-1][0], pieces[-1][1] | phrase.facts)
            elif not pieces or between & {"and", ",", ";", "then"}:
                pieces.append(("and" in between, phrase.facts))
            elif fit(pieces[-1][1], phrase.facts):
                pieces[-1] = (pieces[-1][0], together(pieces[-1][1], phrase.facts) or {})
            else:
                raise self._disagreement()
            end = phrase.end
        return pieces

    @cached_property
    def role(self) -> Role:
        request, first = self.request, self.phrases[0]
        before, describes = request.key(self.start - 1), request.is_noun(self.end)
        if all(phrase.kind in (Kind.TRAILER, Kind.TERSE) for phrase in self.phrases):
            if "delay" in first.facts or ("minutes" in first.facts and self.leads):
                return Role.DOUBTFUL
            is_time = self.is_a_clause and self.start and "place" not in self.slots
            return Role.TIME if is_time and first.kind != Kind.TERSE else Role.TASK
        if "vague" in first.facts and describes and before in (*SAYS_WHEN, *DETERMINERS):
            return Role.TASK  # "Pay for after school club."
        if self.describes_an_alarm:
            return Role.TIME
        is_owned = before in DETERMINERS or (before.endswith("'s") and before != "it's")
        if is_owned and first.kind != Kind.FIRM and (describes or before not in ("this", "that")):
            return Role.TASK
        if self.leads:
            return Role.TIME
        has_lasted = before.endswith("ed") or before in STATES
        if self.is_object or (has_lasted and first.facts.keys() == {"lasting"}):
            return Role.TASK
        is_an_event = before in SAYS_WHEN or before.endswith("'s")
        if (is_an_event and request.key(self.start) != "every") or "deadline" in first.facts:
            return Role.EVENT
        if len(self.phrases) > 1 or first.kind == Kind.FIRM:
            return Role.DOUBTFUL if describes and before in TAKES_ON else Role.TIME
        return self._role_of_one(first, before, describes)

    def _role_of_one(self, phrase: Phrase, before: str, describes: bool) -> Role:
        if _is_a_rank(self.request, phrase):
            return Role.TASK
        if phrase.kind == Kind.NUMBER and (before in TAKES_AT or self.counts_something):
            return Role.TASK
        if phrase.kind == Kind.BARE and self.request.key(self.start + 1) == "in":
            return Role.DOUBTFUL  # "Take 2 in the morning."
        if self.request.key(self.end) == "of" and self.request.key(self.start) in ("the", "ORD"):
            return Role.TASK
        if not describes:
            return Role.TIME
        # "Add 1/2 cup", "read the first draft".
        is_fraction = phrase.kind == Kind.NUMBER and self.request.key(self.start) in (
            "DATE",
            "the",
            "ORD",
        )
        is_named = self.request.key(self.start - 2) in DETERMINERS and self.is_in_a_name
        return (
            Role.TASK if phrase.kind == Kind.ADJECTIVE or is_fraction or is_named else Role.DOUBTFUL
        )

    @property
    def is_object(self) -> bool:
        """As in "move it to Friday"."""
        return self.request.key(self.start - 1) in NEVER_THE_TIME

    @property
    def is_in_a_name(self) -> bool:
        """As in "the Black Friday sale"."""
        return self.request.tokens[self.start - 1].text.istitle()

    @property
    def counts_something(self) -> bool:
        """As in "on the 3rd floor" and "at 12 Elm Street"."""
        following = [self.request.key(self.end), self.request.key(self.end + 1)]
        return following[0] in COUNTED_THINGS or following[1] in ("street", "road", "avenue")


def runs_of(request: Request, phrases: list[Phrase]) -> list[Run]:
    runs: list[Run] = []
    for phrase in phrases:
        if runs and _joins(runs[-1], phrase):
            runs[-1].phrases.append(phrase)
        else:
            runs.append(Run(request, [phrase]))
    return [piece for run in runs for piece in _trimmed(run)]


def _joins(run: Run, phrase: Phrase) -> bool:
    between = [run.request.key(at) for at in range(run.end, min(phrase.start, run.end + 7))]
    if (
        CORRECTS & {*between}
        and CORRECTS | {",", "no", "i", "or", "make", "it"} >= {*between}
        and len(between) < 7
    ):
        return phrase.facts.keys() & run.phrases[-1].facts.keys() != set()
    opens_the_task = "clocks" in run.phrases[-1].facts and run.request.is_noun(phrase.end)
    if ":" in between and (
        phrase.kind == Kind.TERSE or (opens_the_task and phrase.kind != Kind.FIRM)
    ):
        return False
    is_again = "and" in between or between[-1:] == ["then"] or between[-1:] == ["again"]
    return len(between) < 4 and (GLUE | AGAIN if is_again else GLUE).issuperset(between)


def _trimmed(run: Run) -> list[Run]:
    """Trim off end phrases that are the task's: "good morning at 9", "at 9 weekly review"."""
    request, phrases, apart = run.request, run.phrases, []
    del phrases[: _length_of_object(run)]
    while len(phrases) > 1 and _is_before_it(request, phrases[0]):
        apart.append(Run(request, [phrases.pop(0)]))
    if len(phrases) > 1 and _is_after_it(run):
        phrases.pop()
    return [*apart, run]


def _is_before_it(request: Request, phrase: Phrase) -> bool:
    before = request.key(phrase.start - 1)
    is_range = phrase.kind == Kind.NUMBER and "window" in phrase.facts
    # "Meditate for 10 minutes daily", "scale from 4 to 12 at noon".
    if phrase.facts.keys() == {"lasting"} or (is_range and request.key(phrase.end) == "at"):
        return not request.is_set_off(phrase.start) and before not in ALARMS
    # "Plan for tomorrow at 5pm" is one time, but "plan for tomorrow every day at 5pm" is two.
    if _is_a_rank(request, phrase) or (
        "vague" in phrase.facts
        and request.is_noun(phrase.start - 1)
        and not request.opens(phrase.start)
    ):
        return True
    if phrase.kind == Kind.TERSE and "delay" in phrase.facts:  # "20 minutes, every day at 9"
        return True
    is_owned = before in (*NEVER_THE_TIME, "for", "about")
    return is_owned and request.key(phrase.end) in ("every", "in", "daily")


def _length_of_object(run: Run) -> int:
    """How many leading phrases are the end of the task: "ask about the 18th, tomorrow at 9"."""
    request, phrases = run.request, run.phrases
    if request.opens(run.start) or request.asks_at(run.start - 2):
        return 0
    for n in range(1, min(len(phrases), 4)):
        first = together(*(each.facts for each in phrases[:n])) or {}
        rest = together(*(each.facts for each in phrases[n:])) or {}
        between = {request.key(at) for at in range(phrases[n - 1].end, phrases[n].start)}
        if (
            repeats(first)
            or not between <= {","}
            or not names_a_day(without(rest, {"months", "period", "year"}))
        ):
            continue
        is_a_stretch = "window" in first or first.keys() >= {"start", "end"}
        is_a_stretch |= "start" in first and "date" in rest
        has_two_days = first.keys() & NAMES_ITS_DAY and "date" in rest
        has_two_days = has_two_days or (
            "delay" in first and "weekdays" in rest and len(rest["weekdays"]) > 1
        )
        is_owned = run.is_object and names_a_day(first) and names_an_hour(rest)
        is_single = not repeats(rest) or ("window" in first and "clocks" in rest)
        if (
            (is_a_stretch and is_single)
            or has_two_days
            or is_owned
            or not (between or fit(first, rest))
        ):
            return n
    return 0


def _is_a_rank(request: Request, phrase: Phrase) -> bool:
    """As in "wish her a happy 30th"."""
    is_bare = phrase.kind == Kind.NUMBER and request.key(phrase.start) == "ORD"
    return is_bare and request.is_noun(phrase.start - 1) and not request.opens(phrase.start)


def _is_after_it(run: Run) -> bool:
    *others, last = run.phrases
    request, said = run.request, together(*(phrase.facts for phrase in others)) or {}
    if last.kind in (Kind.ADJECTIVE, Kind.BARE) and _names_a_thing(request, last, said):
        return True
    if not last.facts:
        return False
    if last.kind == Kind.TERSE:
        return names_an_hour(said) or "delay" in last.facts
    if last.kind == Kind.NUMBER and run.counts_something:
        return True
    is_rank = last.kind == Kind.NUMBER and request.key(last.start) in ("the", "ORD")
    if (
        is_rank
        and request.is_noun(last.end)
        and not ("every" in said or "months" in said or "period" in said)
    ):
        return True
    if (is_rank or last.kind == Kind.TRAILER) and request.key(last.end) == "of":
        return True
    if last.kind == Kind.FIRM or not request.is_noun(last.end):
        return False
    if last.kind == Kind.TRAILER and request.key(last.start - 1) in ",:" and _is_word(run):
        return True
    is_a_name = "vague" in last.facts and last.end - last.start == 1  # "At 6 sunrise yoga"
    adds_nothing = together(said, last.facts) == said or (is_a_name and "clocks" in said)
    is_settled = any(clock.half for clock in said.get("clocks", ()))
    if last.kind == Kind.TRAILER and last.facts.keys() <= CLOCK_SLOTS and is_settled:
        return "clocks" in others[-1].facts
    return (
        last.kind != Kind.NUMBER and (adds_nothing or not fit(said, last.facts)) and _is_word(run)
    )


def _names_a_thing(request: Request, last: Phrase, said: Facts) -> bool:
    """Whether the last phrase describes a noun, as in "every Friday at 5, weekly report"."""
    if not request.is_noun(last.end):
        return False
    if last.kind == Kind.ADJECTIVE:
        is_said = "weekdays" in said and repeats(said) and last.facts == {"every": (1, "week")}
        return said.keys() >= {"months", "monthdays"} or (
            is_said and not request.is_a_verb(last.end)
        )
    is_settled = "delay" in said or said.keys() >= {"date", "clocks"}
    return is_settled and not request.is_a_verb(last.end)


def _is_word(run: Run) -> bool:
    """Whether the last phrase starts with a word. In digits it is a second time, not the task."""
    return run.request.tokens[run.phrases[-1].start].is_word
