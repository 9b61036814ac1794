"""What must be in place before the bridge can run."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from django.conf import settings

from wakeful.errors import Refusal
from wakeful.matrix.models import Bot

NOT_INSTALLED = "Matrix needs the extra `matrix`: pip install 'wakeful[matrix]'."


def bridge_module() -> ModuleType:
    """Loaded only when wanted, since it needs the extra."""
    if not find_spec("nio"):
        raise Refusal(NOT_INSTALLED)
    return import_module("wakeful.matrix.bridge")


def obstacle() -> str | None:
    if not Bot.objects.exists():
        return "The bot is not signed in. Run `wakeful matrix login`."
    if not settings.WAKEFUL_MATRIX_ALLOWED:
        return "Nobody may use the bot. Set WAKEFUL_MATRIX_ALLOWED to users or servers."
    return None if find_spec("nio") else NOT_INSTALLED
