from typing import Any

UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}
"""Options for the foreign keys of rows that are written in bulk.

Checking them would be two fifths of the database's work in a burst, and would find nothing:
principals are never deleted, and other parents only once nothing more can be posted for them.
Django still cascades. Each model names the indexes that its queries need.
"""
