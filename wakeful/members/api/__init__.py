"""The REST routes of accounts and conversations."""
