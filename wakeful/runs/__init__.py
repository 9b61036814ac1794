"""The life of a run, from the queue to its result. `state.py` has its states."""
