"""Decides whether an edit sets, adds or drops each time that it names, as in "add Friday"."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import dropwhile, takewhile

from wakeful.errors import Invalid, quote
from wakeful.language.facts import DAY_SLOTS, Facts, repeats, without
from wakeful.language.parts import Kind
from wakeful.language.parts.bounds import through
from wakeful.language.parts.spans import Span
from wakeful.language.phrases import Phrase, Request
from wakeful.language.tokens import SMALL_WORDS, SUBJECTS, VERBS, words

MOVES = words(
    """change move switch swap shift push reschedule replace bump update alter adjust changed moved
    switched shifted rescheduled"""
)
LATER = words(
    "later push pushed delay delayed postpone postponed back off out snooze another defer more"
)
EARLIER = words("earlier sooner prepone preponed advance anticipate pull up")
BRINGS = words("bring brought pull")
"""Verbs that make "forward" mean earlier. Without such a verb, "forward" is ambiguous."""

ADDS = words("add adding also plus another extra include including additionally")
DROPS = words(
    """not don't dont never skip drop remove cancel delete without except rid scrap lose exclude
    ditch"""
)
ENDS = words("stop stops end ends ending finish finishes last final over extend wrap done knock")
STARTS = words("start starts starting begin begins resume restart pick first next")
PAUSES = words("pause hold suspend skip wait not don't dont nothing snooze")
IS_UNWANTED = words("not no wrong off doesn't don't isn't aren't won't can't bad")
CORRECTS = words("no sorry actually mean meant wait rather")

STEERS = MOVES | words(
    """make put set do run have try use keep leave let go get take turn fix reset repeat continue
    carry add drop remove cancel delete skip stop start end finish bring pull pause resume send
    remind ping give fire schedule extend shorten slow speed reduce increase stretch hold back
    edit correct limit restrict cut pick wake tell notify alert"""
)
"""Verbs that act on the schedule, unless they have an object of their own."""

POINTERS = words("it this that them these those both everything me us all one ones")
FRAMING = (
    SMALL_WORDS
    | STEERS
    | POINTERS
    | LATER
    | EARLIER
    | ADDS
    | DROPS
    | ENDS
    | STARTS
    | CORRECTS
    | words(
        """a an its my our your schedule task text reminder reminders job alarm time times timing
        timings date day days week weeks month months year hour hours window interval intervals
        frequency gap zone timezone cadence slot whole same new only just again now still going
        forward instead rather than as well be is are should could can would will shall let's lets
        i'd we'd want wants need needs like prefer better best fine good great enough plenty works
        work okay yes yeah yep nah oops hmm hey hi hello thank cheers ta kindly how what maybe very
        much really usual before after until anymore any longer every each into or there down
        against doing running ask said correct right exactly sharp local onwards included
        inclusive"""
    )
)

MOST_PHRASES = 40
BREAKS = words(", ; . ! ? - : so but because since and") | {"\n"}
FILLERS = words("it this that the from time day date one")
ORDERS = VERBS | words("use include skip mention exclude")
NO_MORE = words("need more longer reminder reminders")
NEEDS_READING = words(
    "NUM ORD TIME DATE OPAQUE earlier later sooner often silent quiet visible paused"
)


class Use(Enum):
    NEW = auto()
    ADD = auto()
    DROP = auto()


@dataclass(frozen=True)
class Said:
    use: Use
    phrase: Phrase
    is_a_remark: bool = False
    """True if the phrase is in a clause that gives a reason: "my exam is on Friday, so…"."""


class Edit(Request):
    """The text of an edit. Unlike in a request, any words that can be a time are read as one."""

    def __init__(self, text: str, has_a_step: bool) -> None:
        super().__init__(text)
        self.may_have_a_window = has_a_step or any(
            key in ("every", "hourly", "between", "hours") for key in self.keys
        )
        for at in range(len(self.tokens)):
            if self.key(at) in MOVES and (to := self._to_of_move(at, has_a_step)):
                self.keys[to] = "into"

    def _to_of_move(self, verb: int, has_a_step: bool) -> int | None:
        """Find the "to" in "move Monday to Friday", so that the days are not read as a range."""
        first = verb + 1
        while self.key(first) in FILLERS:
            first += 1
        keys = [self.key(at) for at in range(first, first + 4)]
        is_a_window = (
            has_a_step and keys[0] in ("NUM", "TIME") and keys[-1] and self.key(first - 1) == "from"
        )
        is_a_time = self.is_about_time(first) and not is_a_window
        return first + keys.index("to") if is_a_time and "to" in keys else None

    def allows(self, phrase: Phrase, follows_one: bool) -> bool:
        start, end, facts = phrase.start, phrase.end, phrase.facts
        keys, before = [self.key(at) for at in range(start, end)], self.key(start - 1)
        if keys[-1] == "one" and "clocks" in facts and self.is_a("part", end - 2):
            # The "one" of "the morning one" is not an hour.
            return False
        if keys == ["another", "day"] and LATER.isdisjoint(self.keys[:start]) and before != "add":
            return False
        if keys == ["one"]:
            return before in ("to", "into", "it", "") and self.closes(end)
        if keys in (["am"], ["may"]):
            return before != "i" and (self.closes(end) or self.key(end) in ("not", "instead"))
        if keys == ["twice"] or (self.key(end) in ("one", "run") and keys[-1] == "second"):
            return before in ("only", "just")
        if phrase.kind == Kind.TERSE:
            # The numbers in "chapters 5 and 6" and "for 6 people" are not times.
            is_a_label = (
                "clocks" in facts and self._is_unknown(start - 1) and before not in SUBJECTS
            )
            is_a_count = self.key(end) == "more" or (before == "for" and self._is_unknown(end))
            is_a_date = self.is_beside_a_date(start) and int(self.tokens[start].text) > 12
            return not (is_a_label or is_a_count or is_a_date)
        return not self._is_misread(facts, keys, start, end)

    def _is_misread(self, facts: Facts, keys: list[str], start: int, end: int) -> bool:
        """Whether the phrase means something else in an edit than it does in a request."""
        before = self.key(start - 1)
        follows_days = before in ("day", "days", "daily", "weekday", "weekdays", "night", "month")
        follows_is = not {"be", "is"}.isdisjoint((before, self.key(start - 2)))
        return (
            "deadline" in facts  # "By 2 days" is a shift.
            or ("window" in facts and not self.may_have_a_window)  # "Ten to seven" is one time.
            or ("but" in facts and "," in keys and keys[0] == "not" and "or" not in keys)
            or (keys[0] == "but" and keys[1] != "not" and not follows_days)
            or ("start" in facts and self.key(end) == "into")  # "From Monday to Friday" is a move.
            or ("lasting" in facts and before in MOVES)  # "Change for 8h30" is a time of day.
            or ("nth" in facts and follows_is and keys[-1] == "day")  # "Is the last day" is an end.
            or (keys[-1] == "more" and self.key(end) in ("at", "on", "in"))
        )

    def _is_unknown(self, at: int) -> bool:
        return self.key(at).islower() and self.key(at) not in FRAMING and not self.is_about_time(at)

    @cached_property
    def found(self) -> list[Phrase]:
        return self.phrases()

    @cached_property
    def unread(self) -> list[int]:
        read = {at for each in self.found for at in range(each.start, each.end)}
        return [at for at in range(len(self.tokens)) if at not in read]

    @cached_property
    def clauses(self) -> list[list[int]]:
        """The token positions of each clause. A phrase is represented by its first token."""
        inside = {at for each in self.found for at in range(each.start + 1, each.end)}
        starts = {each.start for each in self.found}
        clauses: list[list[int]] = [[]]
        for at in range(len(self.tokens)):
            if at not in inside and self.key(at) in BREAKS:
                clauses.append([])
            if at not in inside and (at in starts or self.key(at) not in BREAKS):
                clauses[-1].append(at)
        return [clause for clause in clauses if clause]

    def said(self) -> list[Said]:
        phrases = {each.start: each for each in self.found}
        if len(phrases) > MOST_PHRASES:
            raise Invalid(f"It names over {MOST_PHRASES} times. Say only what is new.")
        said: list[Said] = []
        for n, clause in enumerate(self.clauses):
            # A later clause may say what a time is for: "term ends on 21 July, so make that the
            # last one".
            later = [
                self.key(at)
                for c in self.clauses[n + 1 : n + 3]
                if phrases.keys().isdisjoint(c)
                for at in c
            ]
            for place, at in enumerate(clause):
                if at in phrases and phrases[at].kind != Kind.OPTION:
                    before = self._keys(clause[:place][::-1], phrases)[::-1]
                    after = self._keys(clause[place + 1 :], phrases)
                    is_listed = said and self._is_listed_with(said[-1].phrase, phrases[at])
                    previous = said[-1] if is_listed and not before else None
                    each = self._use_of(phrases[at], before, after, later, previous)
                    said += [replace(one, is_a_remark=self._is_a_remark(clause)) for one in each]
        return said

    def remarks(self) -> list[str]:
        """Return the clauses with unmatched words. Refuse any that may change the time or task."""
        starts, remarks = {each.start for each in self.found}, []
        for clause in self.clauses:
            unread = [at for at in clause if at not in starts]
            is_an_order = self._is_about_the_task(clause, unread) or any(
                map(self._needs_reading, unread)
            )
            has_code = any(self.key(at) in ("QUOTED", "FLAG") for at in unread)
            if has_code or (is_an_order and not self._is_a_remark(clause)):
                raise not_understood(self.words(clause[0], self._end_of(clause)))
            if any(self.tokens[at].is_word and self.key(at) not in FRAMING for at in unread):
                remarks.append(self.words(clause[0], self._end_of(clause)))
        return remarks

    def clause_of(self, phrase: Phrase) -> int:
        return next(n for n, clause in enumerate(self.clauses) if phrase.start in clause)

    def is_a_story(self, first: Phrase, last: Phrase) -> bool:
        """Whether the days are narrated, not ordered: "school ends on…, let that be the last"."""
        is_told = any(self._is_unknown(at) for at in self.clauses[0] if at < first.start)
        keys = {self.key(at) for at in (last.start - 1, *self.clauses[self.clause_of(last)])}
        return is_told and not keys.isdisjoint({"is", "are", "be", "and"})

    def _end_of(self, clause: list[int]) -> int:
        return next((each.end for each in self.found if each.start == clause[-1]), clause[-1] + 1)

    def _is_about_the_task(self, clause: list[int], unread: list[int]) -> bool:
        """Whether a verb is followed by unknown words, as in "and skip the flaky tests"."""
        rest = list(dropwhile(lambda at: self.key(at) not in ORDERS, unread))
        is_a_demand = unread == clause and (rest == clause or self.key(clause[0] - 1) == "and")
        return sum(map(self._is_unknown, unread if is_a_demand else rest)) > (not is_a_demand)

    def _needs_reading(self, at: int) -> bool:
        key = self.key(at)
        if key in ("earlier", "later", "sooner"):
            # These words are harmless beside a phrase: "an hour later", "earlier, at 8".
            return not any(each.facts for each in self.found)
        is_a_name = any(self.is_a(part, at) for part in ("full_weekday", "plural"))
        return key in NEEDS_READING or is_a_name or (self.is_a("spelt", at) and key != "one")

    def _is_a_remark(self, clause: list[int]) -> bool:
        keys = {self.key(at) for at in clause}
        is_an_order = not keys.isdisjoint(
            {"want", "need", "mean", "meant", "said", "make", "let's"}
        )
        tells = any(self._is_unknown(at) and self.key(at) != "it's" for at in clause)
        return tells and not (SUBJECTS.isdisjoint(keys) or is_an_order)

    def _keys(self, positions: list[int], phrases: dict[int, Phrase]) -> list[str]:
        """Return the keys at these positions, stopping at the first phrase."""
        return [self.key(at) for at in takewhile(lambda at: at not in phrases, positions)]

    def _is_listed_with(self, earlier: Phrase, phrase: Phrase) -> bool:
        between = [self.key(at) for at in range(earlier.end, phrase.start)]
        is_alike = not (DAY_SLOTS.isdisjoint(earlier.facts) or DAY_SLOTS.isdisjoint(phrase.facts))
        return not between or (
            between in (["and"], ["or"])
            and (is_alike or earlier.facts.keys() == phrase.facts.keys())
        )

    def _use_of(
        self,
        phrase: Phrase,
        before: list[str],
        after: list[str],
        later: list[str],
        previous: Said | None,
    ) -> list[Said]:
        facts = phrase.facts

        def meaning(facts: Facts, use: Use = Use.NEW) -> list[Said]:
            return [Said(use, replace(phrase, facts=facts))]

        if "but" in facts:
            return [each for exception in facts["but"] for each in meaning(exception, Use.DROP)]
        if phrase.kind == Kind.TERSE and "delay" in facts and self.key(phrase.start) != "in":
            return meaning(self._length(facts["delay"], phrase, before + after))
        if "lasting" in facts and not LATER.isdisjoint(before) and "more" not in before:
            return meaning({"offset": facts["lasting"]})
        if facts.keys() >= {"start", "end"} and not (DROPS | PAUSES).isdisjoint(before):
            return meaning(facts, Use.DROP)
        if "end" in facts and "start" not in facts and not (PAUSES | STARTS).isdisjoint(before):
            # "Not until March" gives a start, not an end.
            return meaning({"start": without(facts["end"], {"to_its_end"})})
        if after[:1] in (["included"], ["inclusive"]):
            return []
        if facts.keys() & {"start", "end", "offset", "more", "count", "lasting"}:
            return meaning(facts)
        facts = without(facts, {"deadline", "note"}) if "deadline" in facts else facts
        if bound := self._bound(facts, before, after, later):
            return meaning(through(facts) if bound == "end" else {"start": facts})
        return meaning(facts, self._use(facts, phrase, before, after, later, previous))

    def _bound(self, facts: Facts, before: list[str], after: list[str], later: list[str]) -> str:
        is_a_moment = not repeats(facts) and not facts.keys().isdisjoint(
            {*DAY_SLOTS, "clocks", "delay"}
        )
        if not is_a_moment or len(facts.get("weekdays", ())) > 1:
            return ""
        if not STARTS.isdisjoint(before) or (before[-1:] == ["from"] and "into" not in after):
            return "start"
        is_named_last = not {"last", "final"}.isdisjoint(after + later)
        refers_back = not ENDS.isdisjoint(later) and not {"that", "then"}.isdisjoint(later)
        return "end" if not ENDS.isdisjoint(before) or is_named_last or refers_back else ""

    def _use(
        self,
        facts: Facts,
        phrase: Phrase,
        before: list[str],
        after: list[str],
        later: list[str],
        previous: Said | None,
    ) -> Use:
        before = [key for key in before if key not in ("the", "on", "at", "in")]
        is_replaced = before[-2:] in (["instead", "of"], ["rather", "than"])
        is_replaced |= after[:1] == ["into"]
        is_swapped = (
            not MOVES.isdisjoint(before)
            and "to" not in before
            and after[-1:] in (["for"], ["with"], ["to"])
        )
        is_denied = not DROPS.isdisjoint(before[-5:]) or "stop" in before
        is_denied |= before[-1:] == ["no"] and "clocks" not in facts
        is_denied |= "no" in before and not NO_MORE.isdisjoint(before)
        is_unwanted = (
            not IS_UNWANTED.isdisjoint(after[:3])
            and "instead" not in after
            and self.key(phrase.end) != "not"
        )
        is_unwanted |= (
            "too" in after[:-1]
            or after[:2] == ["not", "needed"]
            or (
                not {"skip", "drop", "remove", "out"}.isdisjoint(later)
                and not {"these", "those", "that"}.isdisjoint(later)
            )
        )
        if is_replaced or is_swapped or is_denied or is_unwanted:
            return Use.DROP
        is_added = not ADDS.isdisjoint(before) or (phrase.start == 1 and self.key(0) == "and")
        is_added |= "also" in after or "well" in after or after[:1] == ["too"]
        is_added |= ["one", "more"] in (before[-3:-1], before[-2:]) or later[:2] == ["add", "that"]
        if is_added:
            return Use.ADD
        is_same_part = previous and (
            previous.use == Use.ADD
            or "clocks" not in facts
            or "clocks" in previous.phrase.facts
            or after
        )
        return previous.use if previous and is_same_part else Use.NEW

    def _length(self, span: Span, phrase: Phrase, around: list[str]) -> Facts:
        """Read a bare length as a shift if a word gives the direction, else as an interval."""
        if "extend" in around:
            return {"extension": span}
        is_brought = not BRINGS.isdisjoint(around)
        if (
            not EARLIER.isdisjoint(around)
            or (is_brought and "back" not in around)
            or self.key(phrase.start - 1) == "-"
        ):
            return {"offset": span * -1}
        adds = self.key(phrase.start) in ("and", "another") or self.key(phrase.end - 2) == "more"
        if adds or not LATER.isdisjoint(around):
            return {"offset": span}
        if "forward" in around or "by" in around:
            raise Invalid(
                f"{quote(self.text)} could be earlier or later. Say which, as in 'an hour later'."
            )
        return {"length": span}


def not_understood(words: str) -> Invalid:
    return Invalid(
        f"{quote(words)} was not understood. Say what is new, as in 'at 10am', 'also on Fridays' "
        "or 'change the task to: …'. Zone and model are fields; pause is a command."
    )
