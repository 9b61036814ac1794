"""People, agents and teams, with their keys, model aliases and the audit log."""
