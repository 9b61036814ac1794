"""Timers: a person's message, posted later, once or by cron."""
