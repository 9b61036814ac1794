"""Keeping an installation well: set-up, upgrades, health, metrics, retention and backups."""
