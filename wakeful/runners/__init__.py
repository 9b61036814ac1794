"""Runners call one agent and return the outcome. Nothing in this package uses the database."""
