"""The signals that posting sends, and the notifier that wakes the dispatchers."""

from django.dispatch import Signal

from wakeful.db.notifiers import Notifier

posted = Signal()
"""Sent to bridges with `posts`, inside the transaction that writes them. A receiver must make a
constant number of queries, however many posts there are.
"""

mentioning = Signal()
"""Sent with `asker`, `conversation` and `text` before the text's mentions are checked, so that a
bridge can add an agent to a room at its first mention.
"""

naming_folder = Signal()
"""Sent with `caller` and `directory` when a file names a folder that has no conversation. The
receiver creates one in the sender's transaction, and returns its id.
"""

dispatchers = Notifier("wakeful_executions")
"""Wakes the dispatchers when there is a run to start or to stop."""
