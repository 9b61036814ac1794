"""Keeping an installation well: set-up, health, metrics, records, retention and backups."""
