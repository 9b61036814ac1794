"""Messages: posting them, their mentions and commands, and the bounds on discussions."""
