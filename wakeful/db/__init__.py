"""What Django's ORM lacks, for SQLite and PostgreSQL: bulk writes, ids, locks, notifications."""
