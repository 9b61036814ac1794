"""Bridges, which turn chat rooms into conversations. Each chat service has a subpackage."""
