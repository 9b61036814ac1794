"""Who there is: people, agents and their keys."""
