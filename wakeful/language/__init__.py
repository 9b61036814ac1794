"""Plain words to a rule, a task and its options. It is right, or it refuses and says why."""

from wakeful.language.edits.reading import Present, read_edit
from wakeful.language.facts import NotUnderstood
from wakeful.language.reading import Reading, read_instant, read_length, read_request

__all__ = [
    "NotUnderstood",
    "Present",
    "Reading",
    "read_edit",
    "read_instant",
    "read_length",
    "read_request",
]
