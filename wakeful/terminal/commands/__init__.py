"""The everyday commands. The docstring of a Click command is its help text."""
