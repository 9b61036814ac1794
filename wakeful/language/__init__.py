"""Reads plain words as a rule, a task and options. It refuses, with a reason, rather than err.

Call `language.read_request(…)`, and don't import the name: the grammar is loaded at its first use,
since most commands and the cluster have no use for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakeful.language.interface import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        return getattr(import_module("wakeful.language.interface"), name)
