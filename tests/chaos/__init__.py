"""Real processes under seeded faults, and a checker of what came of it: `make chaos`."""
