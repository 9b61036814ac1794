"""Checks and records around migrations, and the fast creation of an empty database's tables."""

import fcntl
import time
from datetime import datetime
from importlib.metadata import version

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from wakeful.db import clock
from wakeful.errors import Refusal, quote
from wakeful.timing import rfc3339
from wakeful.upkeep.folder import DATABASE, snapshot_time
from wakeful.wakeups.models.heartbeat import STALE_AFTER, Heartbeat, Role

RELEASES = "wakeful"
"""The app label under which each release records its version in Django's migration table."""
OWN_PACKAGES = ("wakeful.", "reminders", "timers", "schedules")


def record_release() -> None:
    MigrationRecorder(connection).migration_qs.get_or_create(app=RELEASES, name=version("wakeful"))


def create_tables() -> None:
    """Create an empty database's tables from the models, since migrating would take seconds."""
    with connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
    graph, recorder = MigrationLoader(connection).graph, MigrationRecorder(connection)
    recorder.ensure_schema()
    rows = [recorder.Migration(app=app, name=name) for app, name in sorted(graph.nodes)]
    recorder.migration_qs.bulk_create(rows)
    record_release()


def refuse_later_release(loader: MigrationLoader | None = None) -> None:
    loader = loader or MigrationLoader(connection)
    own, applied = _own_apps(), loader.applied_migrations
    unknown = [key for key in applied if key[0] in own and key not in loader.disk_migrations]
    if not unknown:
        return
    recorded = MigrationRecorder(connection).migration_qs.filter(app=RELEASES).order_by("id").last()
    this = version("wakeful")
    other = f"Wakeful {recorded.name}" if recorded and recorded.name != this else "a later release"
    raise Refusal(
        f"This database was migrated by {other}, to {quote('.'.join(max(unknown)))}, which "
        f"Wakeful {this} does not know. Install that release, or restore a backup from before it."
    )


def refuse_under_earlier_release() -> None:
    """Refuse to migrate tables that an earlier release's processes still use.

    Call this outside a transaction, which on SQLite would hold up their heartbeats.
    """
    # Look again afterwards: what runs may be this release, which has migrated in the meantime.
    if _is_behind() and (_is_served() or _is_polled()) and _is_behind():
        raise Refusal(
            "An earlier release of Wakeful is running on this database, and could not use the new "
            "tables. Stop its server and its workers, on every host, and try again."
        )


def _own_apps() -> set[str]:
    return {app.label for app in apps.get_app_configs() if app.name.startswith(OWN_PACKAGES)}


def _is_behind() -> bool:
    loader = MigrationLoader(connection)
    waiting = {app for app, _ in loader.graph.nodes.keys() - loader.applied_migrations}
    return bool(loader.applied_migrations and waiting & _own_apps())


def _is_served() -> bool:
    with (settings.WAKEFUL_HOME / "serve.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _is_polled() -> bool:
    """True if a poller beats again. One that has just stopped leaves a fresh heartbeat too."""
    if Heartbeat._meta.db_table not in connection.introspection.table_names():
        return False
    last, stale = last_heartbeat(), STALE_AFTER[Role.POLLER]
    while last and abs(clock.now() - last) < stale and last_heartbeat() == last:
        time.sleep(0.2)
    return last_heartbeat() != last


def last_heartbeat() -> datetime | None:
    return max(Heartbeat.objects.values_list("seen_at", flat=True), default=None)


def refuse_to_leave_sqlite_behind() -> None:
    """Refuse an empty PostgreSQL database if the home has SQLite data that would be abandoned."""
    file = settings.WAKEFUL_HOME / DATABASE
    is_new = not MigrationRecorder(connection).has_table()
    if connection.vendor == "postgresql" and is_new and file.exists():
        way = "To take it along, run `wakeful move-to DATABASE_URL`."
        if taken_at := snapshot_time(file.parent):
            way = f"It is as of {rfc3339(taken_at)}. To use it, unset that variable, also in .env."
        raise Refusal(
            f"WAKEFUL_DATABASE_URL names an empty database, and this home has data in {file}. "
            f"{way} To start with nothing, move that file away."
        )


def record_what_is_unrecorded() -> None:
    """Record any migration that was applied but not recorded, judging by the tables' columns.

    Releases up to 0.2.0 could be killed between a migration's commit and its record.
    """
    loader = MigrationLoader(connection)
    applied, present = loader.applied_migrations, set(connection.introspection.table_names())
    for key, node in loader.graph.node_map.items():
        if not present or key in applied or any(each.key not in applied for each in node.parents):
            continue
        before, after = (_columns(loader.project_state(key, end), key[0]) for end in (False, True))
        if before != after and after == {
            table: _columns_in(table) for table in {*before, *after} & present
        }:
            MigrationRecorder(connection).record_applied(*key)


def _columns(state: ProjectState, app: str) -> dict[str, set[str]]:
    return {
        model.options.get("db_table", f"{app}_{name}"): {
            field.db_column or field_name + "_id" * field.is_relation
            for field_name, field in model.fields.items()
            if not field.many_to_many
        }
        for (label, name), model in state.models.items()
        if label == app and not model.options.get("proxy")
    }


def _columns_in(table: str) -> set[str]:
    with connection.cursor() as cursor:
        return {each.name for each in connection.introspection.get_table_description(cursor, table)}
