"""The REST routes of runs, and of pausing everything."""
