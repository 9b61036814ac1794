"""The vocabulary. Importing a module adds its forms to the grammar."""

from wakeful.language.grammar import KINDS, Kind
from wakeful.language.parts import (  # noqa: F401
    changes,
    clocks,
    options,
    periods,
    repeats,
    vague,
)

__all__ = ["KINDS", "Kind"]
