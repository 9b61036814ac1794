"""Runs of agents: leasing them, what they are told, their results, cancel and retry."""
