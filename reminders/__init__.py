"""Reminders: an agent wakes itself, once."""
