"""Maintenance of an installation: set-up, upgrades, health, metrics, retention and backups."""
