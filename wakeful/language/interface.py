"""The names that the rest of Wakeful uses. The package imports this module lazily."""

from wakeful.language.edits.reading import Present, read_edit
from wakeful.language.edits.retiming import with_recurrence, with_rule, with_step
from wakeful.language.facts import NotUnderstood
from wakeful.language.fields import arguments_of, mentions_a_time, read_moment, seconds_in
from wakeful.language.reading import Reading, read_request
from wakeful.language.task import is_a_piece_of

__all__ = [
    "NotUnderstood",
    "Present",
    "Reading",
    "arguments_of",
    "is_a_piece_of",
    "mentions_a_time",
    "read_edit",
    "read_moment",
    "read_request",
    "seconds_in",
    "with_recurrence",
    "with_rule",
    "with_step",
]
