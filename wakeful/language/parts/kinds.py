"""Whole phrases, by how surely they are about the time."""

from enum import Enum, auto

from wakeful.language.grammar import Part


class Kind(Enum):
    CHANGE = auto()
    """Only in an edit: "twice as often"."""
    OPTION = auto()
    """No time, but a way of running: "quietly"."""
    FIRM = auto()
    """Almost certainly a time: "tomorrow", "at 5pm"."""
    BARE = auto()
    """May also describe a noun: "Friday", "3pm"."""
    NUMBER = auto()
    """May count or rank something: "at 5", "on the 3rd"."""
    ADJECTIVE = auto()
    """Describes any noun that follows: "weekly"."""
    TRAILER = auto()
    """Only beside another phrase: "morning", "ET"."""
    TERSE = auto()
    """A number or a length with no word of its own: "tomorrow 5", "45m"."""


KINDS = {kind: Part(kind.name.lower() + " phrase") for kind in Kind}
change, option, firm, bare, number, adjective, trailer, terse = KINDS.values()
