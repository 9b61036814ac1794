"""Reads plain words as a rule, a task and options. When in doubt, it refuses with a reason.

Call `language.read_request(…)` instead of importing the name. The grammar is then loaded at its
first use, which spares the cluster and most commands the cost.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakeful.language.interface import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        return getattr(import_module("wakeful.language.interface"), name)
