"""Sent inside the transaction that makes the change."""

from django.dispatch import Signal

from wakeful.db.bells import Bell

member_left = Signal()
"""With `conversation` and `principal`."""

roster_changed = Signal()
"""With `conversation`, whose members or lead are now others."""

posted = Signal()
"""With `posts`. A receiver's queries must not grow with their number."""

conversation_dissolved = Signal()
"""With `conversation`."""

executions_ended = Signal()
"""With `executions`, whose status is final."""

dispatchers = Bell("wakeful_executions")
"""There is an execution to start, or one to stop."""
