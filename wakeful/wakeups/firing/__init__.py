"""Firing: deciding on due wake-ups, posting their messages, and recording the result."""
