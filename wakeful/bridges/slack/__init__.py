"""Slack, by Socket Mode and its Web API."""
