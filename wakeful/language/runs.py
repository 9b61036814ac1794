"""A run is a group of adjacent phrases, which say one time together."""

from dataclasses import dataclass

from wakeful.errors import Invalid, quote
from wakeful.language.facts import Facts, NotUnderstood, fit, together
from wakeful.language.phrases import GLUE, Phrase, Request

CORRECTS = {"sorry", "actually", "mean", "wait", "rather"}
CORRECTING = CORRECTS | {",", "no", "i", "or", "make", "it"}
AGAIN = {"then", "again", "also"}
NAMES_ITS_DAY = {"date", "weekdays", "monthdays", "nth"}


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
    def words(self) -> str:
        return self.request.words(self.start, self.end)

    @property
    def quoted(self) -> str:
        return quote(self.words)

    @property
    def said(self) -> Facts:
        """All that the phrases say, unchecked. Where two disagree, the later one counts."""
        return {slot: value for phrase in self.phrases for slot, value in phrase.facts.items()}

    def checked(self) -> Facts:
        """Give the facts, or refuse a phrase that is vague, ambiguous or in the past."""
        has_its_hour = self.said.keys() & {"clocks", "window"}  # "After lunch at 2"
        phrases = [p for p in self.phrases if not (has_its_hour and p.facts.get("of") == "clock")]
        for phrase in phrases:
            quoted = quote(self.request.words(phrase.start, phrase.end))
            for facts in (phrase.facts, *phrase.facts.get("but", ())):
                if why := facts.get("ambiguous") or facts.get("past"):
                    raise Invalid(f"{quoted} {why}")
                if why := facts.get("vague"):
                    raise NotUnderstood(f"{quoted} {why}")
        return Run(self.request, phrases)._facts() if phrases else {}

    def _facts(self) -> Facts:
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


def runs_of(request: Request, phrases: list[Phrase]) -> list[Run]:
    runs: list[Run] = []
    for phrase in phrases:
        if runs and are_joined(request, runs[-1].phrases[-1], phrase):
            runs[-1].phrases.append(phrase)
        else:
            runs.append(Run(request, [phrase]))
    return runs


def are_joined(request: Request, earlier: Phrase, later: Phrase) -> bool:
    between = request.keys[earlier.end : min(later.start, earlier.end + 8)]
    if len(between) < 8 and CORRECTS & {*between} and CORRECTING.issuperset(between):
        return bool(later.facts.keys() & earlier.facts.keys())
    is_again = "and" in between or between[-1:] in (["then"], ["again"])
    return len(between) < 4 and (GLUE | AGAIN if is_again else GLUE).issuperset(between)
