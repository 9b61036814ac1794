"""Reads edits given in words, which name only what is to change."""
