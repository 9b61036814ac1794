"""The vocabulary. Importing a module adds its forms to the grammar."""

from wakeful.language.parts import (  # noqa: F401
    changes,
    clocks,
    options,
    periods,
    repeats,
    vague,
)
from wakeful.language.parts.kinds import KINDS, Kind

__all__ = ["KINDS", "Kind"]
