"""The head of a request: the time, options and mentions that stand before its task."""

from dataclasses import dataclass, field

from wakeful.errors import Invalid
from wakeful.language.facts import Facts, completes, fit, is_complete, names_an_hour, together
from wakeful.language.parts import Kind
from wakeful.language.phrases import GLUE, Phrase, Request
from wakeful.language.runs import CORRECTING, Run, are_joined, runs_of
from wakeful.language.vocabulary import ALARMS, ASKS, COUNTED_THINGS, VERBS, words

LONGEST = 120
"""Only so many tokens are read at each edge, so that a long request costs no more than a short."""
SEALS = {":", "\n"}
"""After a complete time and then one of these, nothing more is read."""
ASKING = (
    ASKS | ALARMS | words("me us again MENTION please pls plz kindly can could would will you u")
)
LINKS = GLUE | ASKING | SEALS | CORRECTING | words("then also . for though job task")
LEAD_IN = (
    ASKING
    | SEALS
    | words(
        """hey hi hiya hello dear wakeful ok okay so also and oh omg yo sorry alright right well now
    thanks i i'd we we'd need want like love mind help remember to be get have do set up setup
    create add make put give send schedule run a an new one time this it the following recurring
    job task note self shout for just only always possible is if , - . ! ( [ * >"""
    )
)
"""These words are dropped if they are all that stands before the time."""


@dataclass
class Edge:
    """The phrases that are read at one end of a request."""

    request: Request
    phrases: list[Phrase] = field(default_factory=list)

    @property
    def times(self) -> list[Phrase]:
        return [each for each in self.phrases if each.kind != Kind.OPTION]

    @property
    def options(self) -> list[Phrase]:
        return [each for each in self.phrases if each.kind == Kind.OPTION]

    @property
    def said(self) -> Facts:
        return Run(self.request, self.times).said

    @property
    def end(self) -> int:
        return self.phrases[-1].end if self.phrases else 0

    def facts(self) -> Facts:
        total: Facts = {}
        runs = runs_of(self.request, self.times)
        for run in runs:
            if not fit(total, more := run.checked()) and total:
                raise two_times(runs[0], run)
            total = together(total, more) or {}
        return total


def head_of(request: Request) -> Edge:
    head, at = Edge(request), 0
    while at < min(len(request.tokens), LONGEST):
        has_a_time, between = bool(head.times), request.keys[head.end : at]
        if is_complete(head.said) and not SEALS.isdisjoint([*between, request.key(at)]):
            break
        phrase = request.phrase_at(at, has_a_time and GLUE.issuperset(between))
        if phrase and _belongs(head, phrase, between):
            head.phrases.append(phrase)
            at = phrase.end
        elif request.key(at) in (LINKS if has_a_time else LEAD_IN) and len(between) < 16:
            at += 1
        else:
            break
    while head.phrases and _opens_the_task(head):
        head.phrases.pop()
    return Edge(request) if head.phrases and _follows_the_task(head) else head


def two_times(one: Run, other: Run) -> Invalid:
    return Invalid(
        f"It has two times, {one.quoted} and {other.quoted}. Keep one. If the other is the task's, "
        f"put a colon after the time, as in 'tomorrow at 9am: …'."
    )


def _belongs(head: Edge, phrase: Phrase, between: list[str]) -> bool:
    request, said, before = head.request, head.said, "".join(between[-1:])
    if before in ("a", "an", "the", "this") and phrase.kind != Kind.FIRM:
        # "Set a daily reminder" is a time, where "make a daily backup" is a task.
        return request.key(phrase.end) in (*ALARMS, "job", "task") or "run" in between[-2:-1]
    if not head.times:
        is_asked = not (ALARMS | ASKS | {"schedule", "self"}).isdisjoint(between)
        return before != "to" and (before != "for" or is_asked)
    if not SEALS.isdisjoint(between):
        return completes(said, phrase.facts) and fit(said, phrase.facts)
    if phrase.kind == Kind.OPTION or are_joined(request, head.phrases[-1], phrase):
        return request.key(phrase.start) != "wait"
    is_asked_for = (GLUE | ASKING | {".", "for", "though", "job", "task"}).issuperset(between)
    return is_asked_for and (phrase.kind == Kind.FIRM or completes(said, phrase.facts))


def _follows_the_task(head: Edge) -> bool:
    """Whether the lead-in is the task itself: "do it tomorrow", "run it at 5 and tell me"."""
    request = head.request
    lead_in = set(request.keys[: head.phrases[0].start]) - {"MENTION", "please", "schedule"}
    is_last = all(not key[0].isalnum() for key in request.keys[head.end : head.end + 3])
    if is_last and len(request.keys) <= head.end + 3:
        return any(key.isalpha() for key in lead_in)
    is_an_order = not VERBS.isdisjoint(lead_in) and (ASKS | ALARMS).isdisjoint(
        request.keys[: head.end + 1]
    )
    return is_an_order and request.key(head.end) not in (*SEALS, ",", "-", "to", "that", "MENTION")


def _opens_the_task(head: Edge) -> bool:
    """Whether the last phrase is the task's: "at 9, weekly review", "at 9 silent auction"."""
    request, last = head.request, head.phrases[-1]
    first, following = request.key(last.start), request.key(last.end)
    is_done = request.closes(last.end) or request.key(last.end - 1) == ","
    is_done |= following in (":", "to", *ASKING) or request.is_a_verb(last.end)
    describes = request.is_noun(last.end) and not is_done
    if last.kind == Kind.OPTION:
        if first in ("quietly", "silently", "with", "without", "in", "unless"):
            return following in ("of", "to") or (
                following.endswith("ed") and following not in VERBS
            )
        return not is_done or (
            first in ("never", "don't", "do", "stop") and request.is_noun(last.end)
        )

    earlier = Edge(request, head.phrases[:-1])
    said, is_apart = earlier.said, earlier.end < last.start
    if not earlier.times:
        is_weak = last.kind in (Kind.TRAILER, Kind.TERSE)
        is_weak &= last.facts.keys().isdisjoint({"delay", "minutes"})
        return is_weak or (following == "of" and last.kind != Kind.FIRM)
    if last.kind == Kind.TERSE:
        return names_an_hour(said) or "delay" in last.facts
    if last.facts.keys() <= {"zone", "place"}:
        return last.kind == Kind.TRAILER and describes and (is_apart or not names_an_hour(said))
    adds_a_part = completes(said, last.facts)
    if is_complete(said) and (following == "of" or (is_apart and not is_done)):
        return not adds_a_part
    if last.kind == Kind.NUMBER:
        is_a_rank = first in ("the", "ORD") and said.keys().isdisjoint(
            {"every", "months", "period"}
        )
        return following in COUNTED_THINGS or (is_a_rank and request.is_noun(last.end))
    if last.kind == Kind.FIRM or "minutes" in last.facts or not request.tokens[last.start].is_word:
        return False
    if following == "i" or not fit(said, last.facts) or together(said, last.facts) == said:
        return request.is_noun(last.end) or following == "i"
    if last.kind == Kind.ADJECTIVE:
        return describes or (said.keys() >= {"months", "monthdays"} and request.is_noun(last.end))
    is_settled = any(clock.half for clock in earlier.times[-1].facts.get("clocks", ()))
    is_needed = adds_a_part or (
        last.kind == Kind.TRAILER and not is_settled and "parts" in last.facts
    )
    return describes and (is_apart or not is_needed)
