"""Turns the facts of a request into instants and rules."""
