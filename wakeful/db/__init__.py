"""The few places where SQLite and PostgreSQL differ, and nothing else knows that they do."""
