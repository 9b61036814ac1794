"""Parts of speech that combine.

A part has forms, and each form is a pattern with a function that gives its meaning:

    clock.reads("half past <hour> [o'clock]", lambda hour: ...)

`a|b` is either word, `(a b | c)` either sequence, and `[...]` may be left out. `<part>` and kinds
of token such as `NUM` each give the function one argument, None where left out. A function that
returns None declines.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from wakeful.language.tokens import Token

Meaning = Callable[..., Any]
Readings = dict[int, Any]
"""By the position at which each ends."""
Captured = tuple[tuple[int, Any], ...]

PARTS: dict[str, "Part"] = {}
LONGEST_LIST = 31


@dataclass
class Sentence:
    tokens: list[Token]
    read: dict[tuple[str, int], Readings] = field(default_factory=dict)
    """Each part is tried once at each position, which keeps the work linear."""

    def key(self, at: int) -> str:
        return self.tokens[at].key if 0 <= at < len(self.tokens) else ""


class Slot(NamedTuple):
    number: int
    name: str


class Choice(NamedTuple):
    sequences: list[list["Element"]]


Element = frozenset[str] | Slot | Choice


class Form(NamedTuple):
    elements: list[Element]
    slots: int
    meaning: Meaning


class Part:
    def __init__(self, name: str) -> None:
        self.name = name
        self.forms: list[Form] = []
        PARTS[name] = self

    def reads(self, pattern: str, meaning: Meaning = lambda value: value) -> None:
        words, numbers = iter(re.findall(r"[\[\]()]|[^\s\[\]()]+", pattern)), count()
        self.forms.append(Form([_choice(words, numbers)], next(numbers), meaning))

    def means(self, meanings: Mapping[str, Any]) -> None:
        """Patterns whose meaning is fixed."""
        for pattern, value in meanings.items():
            self.reads(pattern, lambda *_, value=value: value)

    def readings(self, sentence: Sentence, at: int) -> Readings:
        if sentence.key(at) not in self.forms_by_first:
            return {}
        if (self.name, at) not in sentence.read:
            sentence.read[self.name, at] = self._read(sentence, at)
        return sentence.read[self.name, at]

    @cached_property
    def forms_by_first(self) -> dict[str, list[Form]]:
        forms: dict[str, list[Form]] = {}
        for form in self.forms:
            for key in _firsts(form.elements) - {""}:
                forms.setdefault(key, []).append(form)
        return forms

    def _read(self, sentence: Sentence, at: int) -> Readings:
        """Of two forms that end at the same place, the earlier counts."""
        found: Readings = {}
        for form in self.forms_by_first[sentence.key(at)]:
            for end, captured in _match(form.elements, sentence, at):
                if end not in found:
                    values = dict(captured)
                    if (value := form.meaning(*map(values.get, range(form.slots)))) is not None:
                        found[end] = value
        return found


class ListOf(Part):
    """One or more of a part, as a tuple. `between` may match nothing."""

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
            found = found | latest
        return found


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


def _firsts(elements: list[Element]) -> set[str]:
    """The keys that a match can start with, and "" if it can be empty."""
    keys: set[str] = set()
    for element in elements:
        if isinstance(element, Choice):
            own = set().union(*map(_firsts, element.sequences))
        elif isinstance(element, Slot):
            is_kind = element.name.isupper()
            own = {element.name} if is_kind else set(PARTS[element.name].forms_by_first)
        else:
            own = set(element)
        keys |= own - {""}
        if "" not in own:
            return keys
    return keys | {""}


def _match(elements: list[Element], sentence: Sentence, at: int) -> list[tuple[int, Captured]]:
    matches: list[tuple[int, Captured]] = [(at, ())]
    for element in elements:
        matches = [
            (end, captured + more)
            for start, captured in matches
            for end, more in _match_one(element, sentence, start)
        ]
        if not matches:
            break
    return matches


def _match_one(element: Element, sentence: Sentence, at: int) -> list[tuple[int, Captured]]:
    if isinstance(element, frozenset):
        return [(at + 1, ())] if sentence.key(at) in element else []
    if isinstance(element, Choice):
        return [found for each in element.sequences for found in _match(each, sentence, at)]
    if element.name in PARTS:
        readings = PARTS[element.name].readings(sentence, at)
        return [(end, ((element.number, value),)) for end, value in readings.items()]
    is_there = sentence.key(at) == element.name
    return [(at + 1, ((element.number, sentence.tokens[at].text),))] if is_there else []
