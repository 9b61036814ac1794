"""The vocabulary. Importing a module adds its forms to the grammar."""

from wakeful.language.parts import changes, holidays, options, repeats, vague, zones  # noqa: F401
from wakeful.language.parts.kinds import KINDS, Kind

__all__ = ["KINDS", "Kind"]
