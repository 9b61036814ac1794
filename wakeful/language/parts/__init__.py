"""The vocabulary. Importing a module adds its forms to the grammar."""

from wakeful.language.parts import (
    clocks,
    days,
    holidays,
    numbers,
    options,
    repeats,
    spans,
    vague,
    zones,
)
from wakeful.language.parts.kinds import KINDS, Kind

__all__ = [
    "KINDS",
    "Kind",
    "clocks",
    "days",
    "holidays",
    "numbers",
    "options",
    "repeats",
    "spans",
    "vague",
    "zones",
]
