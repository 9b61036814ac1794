from wakeful.db.bells import Bell

pollers = Bell("wakeful_wakeups")
"""Something may be due sooner than they think."""

gatekeepers = Bell("wakeful_gates")
"""A due wake-up waits for its gates to be asked."""
