"""Each module says how its contender is configured."""
