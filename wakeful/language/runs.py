"""Phrases that stand together are one run. What is round a run hints at whose it is."""

from dataclasses import dataclass
from enum import Enum, auto

from wakeful.errors import Invalid, quote
from wakeful.language.facts import CLOCK_SLOTS, Facts, fit, together
from wakeful.language.parts import Kind
from wakeful.language.phrases import GLUE, Phrase, Request

DETERMINERS = {"the", "a", "an", "my", "our", "your", "his", "her", "their", "its", "that", "this"}
NEVER_THE_TIME = {
    "to",
    "of",
    "since",
    "than",
    "as",
    "by",
    "before",
    "after",
    "good",
    "last",
    "from",
}
OWN_PREPOSITIONS = {"on", "at", "in", "every"}
SAYS_WHEN = {
    *("for", "is", "are", "was", "were", "it's", "its", "due", "about", "scheduled", "planned"),
    *("starts", "begins", "ends", "expires", "closes", "opens", "leaves", "arrives", "lands"),
    *("happens", "happened", "runs", "ran", "departs", "renews", "starting"),
}
COUNTED_THINGS = {
    *(
        "floor",
        "page",
        "attempt",
        "try",
        "time",
        "line",
        "row",
        "step",
        "item",
        "percent",
        "street",
    ),
    *("degrees", "dollars", "euros", "people", "avenue", "st", "ave", "place", "one", "thing"),
}
STATES = {"open", "idle", "stale", "inactive", "down", "stuck", "pending", "overdue", "unpaid"}
"""As in "tickets that are open for 2 weeks"."""
ALARMS = {"reminder", "alarm", "timer", "alert"}
SETS_UP = {
    *("set", "up", "setup", "create", "add", "make", "schedule", "give", "send", "need", "want"),
    *("please", "can", "could", "you", "i", "me", "us", "a", "an", "MENTION"),
}
TAKES_AT = {"look", "looking", "glance", "aim", "peak", "peaks", "priced", "valued", "capped"}
TAKES_ON = {"work", "working", "report", "focus", "comment", "based", "update", "up", "notes"}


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
        """It opens the request, or follows "remind me" or a mention."""
        before = self.request.key(self.start - 1)
        is_early = self.start <= 5 and before in ("me", "us", "MENTION", "please")
        return self.start == 0 or is_early or self.sets_an_alarm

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
        total: Facts = {}
        for phrase in self.phrases:
            if not fit(total, phrase.facts):
                raise Invalid(
                    f"{self.quoted} gives more than one time. Keep one, or set a schedule for each."
                )
            total = together(total, phrase.facts) or {}
        return total

    def role(self) -> Role:
        request, first = self.request, self.phrases[0]
        before, describes = request.key(self.start - 1), request.is_noun(self.end)
        if all(phrase.kind == Kind.TRAILER for phrase in self.phrases):
            return Role.TASK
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
        if before in SAYS_WHEN and request.key(self.start) != "every":
            return Role.EVENT
        if len(self.phrases) > 1 or first.kind == Kind.FIRM:
            return Role.DOUBTFUL if describes and before in TAKES_ON else Role.TIME
        return self._role_of_one(first, before, describes)

    def _role_of_one(self, phrase: Phrase, before: str, describes: bool) -> Role:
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
        """As in "move it to Friday", but not "stop by on Friday"."""
        before, first = self.request.key(self.start - 1), self.request.key(self.start)
        return before in NEVER_THE_TIME and not (before == "by" and first in OWN_PREPOSITIONS)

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
    between = [run.request.key(at) for at in range(run.end, min(phrase.start, run.end + 4))]
    return len(between) < 4 and GLUE.issuperset(between)


def _trimmed(run: Run) -> list[Run]:
    """Its ends may belong to the task: "good morning at 9", "tomorrow at 9 weekly review"."""
    request, phrases, apart = run.request, run.phrases, []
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
    is_owned = before in (*NEVER_THE_TIME, "for", "about")
    return is_owned and request.key(phrase.end) in ("every", "in", "daily")


def _is_after_it(run: Run) -> bool:
    *others, last = run.phrases
    request, said = run.request, together(*(phrase.facts for phrase in others)) or {}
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
    if last.kind == Kind.TRAILER and request.key(last.start - 1) == ",":
        return True
    adds_nothing = together(said, last.facts) == said
    is_settled = any(clock.half for clock in said.get("clocks", ()))
    if last.kind == Kind.TRAILER and last.facts.keys() <= CLOCK_SLOTS and is_settled:
        return "clocks" in others[-1].facts
    return (
        last.kind != Kind.NUMBER and (adds_nothing or not fit(said, last.facts)) and _is_word(run)
    )


def _is_word(run: Run) -> bool:
    """A second time in digits is a contradiction, not the start of the task."""
    return run.request.tokens[run.phrases[-1].start].is_word
