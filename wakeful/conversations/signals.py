from django.dispatch import Signal

from wakeful.db.notifiers import Notifier

posted = Signal()
"""For bridges, which are optional. Sent with `posts` inside the transaction that writes them, so a
receiver's queries must not grow with their number.
"""

mentioning = Signal()
"""For bridges, whose rooms take in an agent at its first mention. Sent with `asker`, `conversation`
and `text`, before the mentions in that text are checked.
"""

dispatchers = Notifier("wakeful_executions")
"""There is an execution to start, or one to stop."""
