"""The admin's sections for accounts and conversations."""

from wakeful.members.admin import accounts, conversations

__all__ = ["accounts", "conversations"]
