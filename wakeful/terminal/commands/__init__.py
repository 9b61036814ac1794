"""Each function here is a command. Its docstring is its help."""
