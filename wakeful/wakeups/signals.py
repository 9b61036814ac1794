"""How wake-ups notify the background processes, and the runs that must follow them."""

from django.dispatch import Signal

from wakeful.db.notifiers import Notifier

pollers = Notifier("wakeful_wakeups")
"""Notified when a wake-up may be due sooner than the pollers expect."""

gatekeepers = Notifier("wakeful_gates")
"""Notified when a due wake-up is waiting for its gates to be asked."""

# `wakeups` may not import `runs`, so it tells `runs` of changes through these two signals. Both
# are sent inside the transaction, with the wake-ups locked.

stopped = Signal()
"""Sent when wake-ups are cancelled, paused or marked done. `stopped` has their progress, by id."""

revised = Signal()
"""Sent when the retries or budget of `wakeups` change, or with `were_resumed` when they resume."""
