"""Schedules: a task for a conversation's agents, by any rule, set in plain words."""
