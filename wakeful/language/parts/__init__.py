"""The vocabulary. Importing a module adds its forms to the grammar."""

from wakeful.language.parts import (
    bounds,
    changes,
    clocks,
    days,
    holidays,
    numbers,
    options,
    periods,
    repeats,
    spans,
    vague,
    zones,
)
from wakeful.language.parts.kinds import KINDS, Kind

__all__ = [
    "KINDS",
    "Kind",
    "bounds",
    "changes",
    "clocks",
    "days",
    "holidays",
    "numbers",
    "options",
    "periods",
    "repeats",
    "spans",
    "vague",
    "zones",
]
