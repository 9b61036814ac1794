"""A small parser: a grammar is made of named parts, which can refer to each other.

A part has forms, and each form is a pattern with a function that gives its meaning:

    clock.reads("half past <hour> [o'clock]", lambda hour: ...)

`a|b` is either word, `(a b | c)` either sequence, and `[...]` may be left out. `<part>` and kinds
of token such as `NUM` each give the function one argument, which is None if they were left out.
A function rejects the match by returning None.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from wakeful.language.tokens import Token

Meaning = Callable[..., Any]
Readings = dict[int, Any]
"""The meanings that a part can have from one position, keyed by the position where each ends."""

PARTS: dict[str, "Part"] = {}
LONGEST_LIST = 31
LOOSE_ENDS = 6
ANY = "any word"
"""A wildcard first key, for a part with its own `readings`, such as the names of places."""


class Sentence:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens
        self.keys = [token.key for token in tokens]
        self.read: dict[tuple[str, int], Readings] = {}
        """Caches readings, so that each part is tried once at each position and work is linear."""

    def key(self, at: int) -> str:
        return self.keys[at] if 0 <= at < len(self.keys) else ""


class Slot(NamedTuple):
    number: int
    name: str


class Choice(NamedTuple):
    sequences: list[list["Element"]]


Element = frozenset[str] | Slot | Choice


class Form(NamedTuple):
    pattern: Choice
    slots: int
    meaning: Meaning


@dataclass
class State:
    """A state of the automaton that matches a part's patterns, with the moves out of it."""

    moves: list[tuple[frozenset[str] | Slot, "State"]] = field(default_factory=list)
    ends: Form | None = None

    @cached_property
    def by_key(self) -> dict[str, list[tuple[Slot | None, "State"]]]:
        moves: dict[str, list[tuple[Slot | None, State]]] = {}
        for element, following in self.moves:
            slot = element if isinstance(element, Slot) else None
            for key in _firsts(element):
                moves.setdefault(key, []).append((slot, following))
        return {key: own + moves.get(ANY, []) * (key != ANY) for key, own in moves.items()}


class Part:
    def __init__(self, name: str) -> None:
        self.name = name
        self.forms: list[Form] = []
        PARTS[name] = self

    def reads(self, pattern: str, meaning: Meaning = lambda value: value) -> None:
        words, numbers = iter(re.findall(r"[\[\]()]|[^\s\[\]()]+", pattern)), count()
        self.forms.append(Form(_choice(words, numbers), next(numbers), meaning))

    def means(self, meanings: Mapping[str, Any]) -> None:
        """Add patterns that each have a fixed meaning."""
        for pattern, value in meanings.items():
            self.reads(pattern, lambda *_, value=value: value)

    def readings(self, sentence: Sentence, at: int) -> Readings:
        if (found := sentence.read.get((self.name, at))) is None:
            found = sentence.read[self.name, at] = self._read(sentence, at)
        return found

    @cached_property
    def start(self) -> State:
        states = (_state(form.pattern, State(ends=form)) for form in self.forms)
        return State([move for state in states for move in state.moves])

    @cached_property
    def firsts(self) -> frozenset[str]:
        """The token keys with which this part can start."""
        return frozenset(self.start.by_key)

    def _read(self, sentence: Sentence, at: int) -> Readings:
        found: Readings = {}
        _follow(self.start, sentence, at, {}, found)
        return found


class ListOf(Part):
    """A list of one or more `item`s, read as a tuple. The `between` pattern may match nothing."""

    def __init__(self, name: str, item: Part, between: str) -> None:
        super().__init__(name)
        self.reads(f"<{item.name}>", lambda value: (value,))
        self.further = Part(f"further {name}")
        self.further.reads(f"{between} <{item.name}>")

    def _read(self, sentence: Sentence, at: int) -> Readings:
        found = latest = super()._read(sentence, at)
        for _ in range(LONGEST_LIST):
            latest = {
                end: (*values, value)
                for start, values in latest.items()
                for end, value in self.further.readings(sentence, start).items()
                if end not in found
            }
            if not latest:
                break
            found.update(latest)
        # Keep the longest few readings, since only the last items can belong to the next phrase.
        return {end: found[end] for end in sorted(found)[-LOOSE_ENDS:]}


def _choice(words: Iterator[str], numbers: Iterator[int]) -> Choice:
    sequences: list[list[Element]] = [[]]
    for word in words:
        if word in ")]":
            return Choice([*sequences, []] if word == "]" else sequences)
        if word == "|":
            sequences.append([])
        elif word in "([":
            sequences[-1].append(_choice(words, numbers))
        elif word[0] == "<" or word.isupper():
            sequences[-1].append(Slot(next(numbers), word.strip("<>")))
        else:
            sequences[-1].append(frozenset(word.split("|")))
    return Choice(sequences)


def _state(element: Element, following: State) -> State:
    if not isinstance(element, Choice):
        return State([(element, following)])
    state = State()
    for sequence in element.sequences:
        branch = following
        for each in reversed(sequence):
            branch = _state(each, branch)
        state.moves += branch.moves
        state.ends = state.ends or branch.ends
    return state


def _firsts(element: frozenset[str] | Slot) -> frozenset[str]:
    if isinstance(element, frozenset):
        return element
    return frozenset([element.name]) if element.name.isupper() else PARTS[element.name].firsts


def _follow(
    state: State, sentence: Sentence, at: int, values: dict[int, Any], found: Readings
) -> None:
    """Add each match from `state` to `found`. If two end at one position, the first form wins."""
    form = state.ends if at not in found else None
    if form and (value := form.meaning(*map(values.get, range(form.slots)))) is not None:
        found[at] = value
    for slot, following in state.by_key.get(sentence.key(at)) or state.by_key.get(ANY) or []:
        if slot is None:
            _follow(following, sentence, at + 1, values, found)
        elif slot.name in PARTS:
            for end, value in PARTS[slot.name].readings(sentence, at).items():
                _follow(following, sentence, end, values | {slot.number: value}, found)
        else:
            _follow(
                following, sentence, at + 1, values | {slot.number: sentence.tokens[at].text}, found
            )


class Kind(Enum):
    CHANGE = auto()
    """A phrase that has a meaning only in an edit: "twice as often"."""
    OPTION = auto()
    """A phrase that says how to run, not when: "quietly"."""
    FIRM = auto()
    """A phrase that is almost certainly a time: "tomorrow", "at 5pm"."""
    BARE = auto()
    """A time that may also describe a noun: "Friday", "3pm"."""
    NUMBER = auto()
    """A time whose number may instead count or rank something: "at 5", "on the 3rd"."""
    ADJECTIVE = auto()
    """A word that describes the next noun, if there is one: "weekly"."""
    TRAILER = auto()
    """A phrase that is a time only beside another phrase: "morning", "ET"."""
    TERSE = auto()
    """A bare number or length: the 5 of "tomorrow 5", or "45m"."""


KINDS = {kind: Part(kind.name.lower() + " phrase") for kind in Kind}
change, option, firm, bare, number, adjective, trailer, terse = KINDS.values()
