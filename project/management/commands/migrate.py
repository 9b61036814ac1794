"""Django's `migrate` as one transaction, so that an upgrade which is killed has changed nothing."""

from typing import Any

from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations import Migration

from wakeful.db.connections import tell_sqlite_of_small_indexes
from wakeful.db.locks import exclusively
from wakeful.upkeep import upgrades


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        if not (options["plan"] or options["check_unapplied"]):
            upgrades.refuse_under_earlier_release()
        # SQLite can turn off foreign keys, as its migrations need, only outside a transaction.
        with connection.constraint_checks_disabled(), exclusively("migrate"):
            upgrades.refuse_later_release()
            upgrades.refuse_to_leave_sqlite_behind()
            upgrades.record_what_is_unrecorded()
            in_part = ("app_label", "fake", "plan", "check_unapplied", "prune")
            if not any(map(options.get, in_part)) and not connection.introspection.table_names():
                upgrades.create_tables()
            super().handle(*args, **options)
            if connection.vendor == "sqlite":
                tell_sqlite_of_small_indexes(connection)

    def migration_progress_callback(
        self, action: str, migration: Migration | None = None, fake: bool = False
    ) -> None:
        super().migration_progress_callback(action, migration, fake)
        if action == "apply_success":
            upgrades.record_release()
            if connection.vendor == "postgresql":  # It alters no table that has checks pending.
                connection.check_constraints()
