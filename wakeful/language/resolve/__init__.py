"""From what was said to instants and rules."""
