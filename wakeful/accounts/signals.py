"""Sent inside the transaction that makes the change."""

from django.dispatch import Signal

agent_added = Signal()
"""With `agent`."""

agent_changed = Signal()
"""With `agent`."""

principal_removed = Signal()
"""With `principal`, just before it is deactivated."""
