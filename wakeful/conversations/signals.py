from django.dispatch import Signal

from wakeful.db.bells import Bell

posted = Signal()
"""For bridges, which are optional. Sent with `posts` inside the transaction that writes them, so a
receiver's queries must not grow with their number.
"""

dispatchers = Bell("wakeful_executions")
"""There is an execution to start, or one to stop."""
