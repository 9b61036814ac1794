"""Who is asking: keys, the tokens of runs, and where each reaches."""
