from wakeful.db.bells import Bell

pollers = Bell("wakeful_wakeups")
"""Something may be due sooner than they think."""
