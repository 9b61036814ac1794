"""Bulk writes, ids and bells: what the ORM lacks, on both SQLite and PostgreSQL."""
