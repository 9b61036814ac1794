"""Reaching people away from the console, through Apprise."""
