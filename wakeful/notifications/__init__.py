"""Notifications that reach people outside the console, through Apprise or a private chat."""
