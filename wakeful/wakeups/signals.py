from django.dispatch import Signal

from wakeful.db.notifiers import Notifier

pollers = Notifier("wakeful_wakeups")
"""A wake-up may be due sooner than the pollers think."""

gatekeepers = Notifier("wakeful_gates")
"""A due wake-up waits for its gates to be asked."""

# `runs` stands above `wakeups`, so it hears by these two signals what its runs must follow. Both
# are sent inside the transaction, with the wake-ups locked.

stopped = Signal()
"""Wake-ups were cancelled, paused or marked done. `stopped` has their new progress, by id."""

revised = Signal()
"""Wake-ups were given other retries or another budget, or `were_resumed`. Sent with `wakeups`."""
