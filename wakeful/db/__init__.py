"""What the ORM lacks, on both SQLite and PostgreSQL: bulk writes, ids, locks, notifications."""
