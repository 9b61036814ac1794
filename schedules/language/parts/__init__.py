"""The vocabulary. Importing a module adds its forms to the grammar."""

from schedules.language.parts import clocks, days, numbers, options, repeats, spans, vague, zones
from schedules.language.parts.kinds import KINDS, Kind

__all__ = [
    "KINDS",
    "Kind",
    "clocks",
    "days",
    "numbers",
    "options",
    "repeats",
    "spans",
    "vague",
    "zones",
]
