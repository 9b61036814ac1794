"""The kinds of phrase, which differ in how certain it is that a phrase is about the time."""

from enum import Enum, auto

from wakeful.language.grammar import Part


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
