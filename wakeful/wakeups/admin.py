"""Django looks for an app's admin here."""

from wakeful.wakeups.interfaces import admin

__all__ = ["admin"]
