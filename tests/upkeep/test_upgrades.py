"""Opening a home: a new one, an older one, a later one, and one whose upgrade was killed."""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from tests.contract.test_mid_flight import HOMES, empty_database, put_in_place
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL, free_port
from wakeful.conversations.models import GeneralPause
from wakeful.db import clock
from wakeful.errors import Refusal
from wakeful.upkeep import upgrades
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.models.heartbeat import STALE_AFTER, Role

EARLIER = HOMES[:-1]
"""The newest release's home may have no migration left to run."""


def pending():
    executor = MigrationExecutor(connection)
    return [each for each, _ in executor.migration_plan(executor.loader.graph.leaf_nodes())]


def kill_upgrade_at(migration):
    """The kill falls after the migration's statements, and before its record."""
    connection.close()
    if not (child := os.fork()):
        try:
            record = MigrationRecorder.record_applied

            def record_or_die(recorder, *key):
                if key == (migration.app_label, migration.name):
                    os.kill(os.getpid(), signal.SIGKILL)
                record(recorder, *key)

            MigrationRecorder.record_applied = record_or_die
            open_workspace()
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


@pytest.mark.parametrize("dump", EARLIER, ids=lambda path: path.stem)
def test_upgrade_that_is_killed_leaves_nothing_behind_and_then_opens_whole(site, dump):
    """The kill comes at the very end, so it shows that no migration before it has committed."""
    stored = put_in_place(dump)
    migrations, tables = pending(), schema()
    kill_upgrade_at(migrations[-1])
    assert (pending(), schema()) == (migrations, tables)
    open_workspace()
    assert (pending(), dict(Wakeup.objects.values_list("id", "status"))) == ([], stored)


def schema():
    look, found = connection.introspection, {}
    with connection.cursor() as cursor:
        # Django's migrations give this unused table a wider id than its model does.
        for table in set(look.table_names(cursor)) - {"auth_group_permissions"}:
            columns = look.get_table_description(cursor, table)
            rules = look.get_constraints(cursor, table).values()
            found[table] = (
                {(each.name, each.type_code, each.null_ok, each.default) for each in columns},
                sorted(str(sorted(each.items())) for each in rules),
            )
    return found


def test_new_database_has_the_tables_that_the_migrations_give(transactional_db):
    put_in_place(HOMES[0]), open_workspace()
    migrated = schema()
    empty_database(), open_workspace()
    assert (schema(), pending()) == (migrated, [])


def test_migration_that_an_earlier_release_left_unrecorded_is_not_run_again(transactional_db):
    stored = put_in_place(HOMES[0])
    cut_short = ("conversations", "0002_second_release")
    MigrationExecutor(connection).migrate([cut_short])
    MigrationRecorder(connection).record_unapplied(*cut_short)
    open_workspace()
    assert dict(Wakeup.objects.values_list("id", "status")) == stored


def test_home_of_a_later_release_is_refused(db):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("django_celery_beat", "0001_initial")
    upgrades.refuse_later_release()
    recorder.record_applied("wakeups", "0099_later"), recorder.record_applied("wakeful", "9.1.0")
    with pytest.raises(Refusal, match=r"by Wakeful 9\.1\.0.*0099_later.*Wakeful 0\."):
        open_workspace()


def test_home_is_not_migrated_under_an_earlier_releases_server(transactional_db, settings):
    put_in_place(EARLIER[-1])
    with (settings.WAKEFUL_HOME / "serve.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(Refusal, match="earlier release"):
            open_workspace()
        assert pending()
    open_workspace()
    assert not pending()


def test_home_is_migrated_only_once_an_earlier_releases_worker_has_stopped(site, monkeypatch):
    def execute(statement):
        with connection.cursor() as cursor:
            cursor.execute(statement, [connection.ops.adapt_datetimefield_value(clock.now())])

    put_in_place(EARLIER[-1])
    execute("INSERT INTO wakeups_heartbeat VALUES ('elsewhere:1', %s)")
    command = site.start(WAKEFUL, "agent", "list")

    def beat_until_refused():
        execute("UPDATE wakeups_heartbeat SET seen_at = %s")
        return "earlier release" in command.log

    eventually(beat_until_refused)
    assert pending()
    monkeypatch.setitem(STALE_AFTER, Role.POLLER, timedelta(seconds=2))
    open_workspace()
    assert not pending()


@pytest.mark.postgres
def test_home_that_pg_restore_loads_starts_paused(site, tmp_path):
    url, dump = site.env["WAKEFUL_DATABASE_URL"], tmp_path / "dump"
    open_workspace(), open_workspace()
    subprocess.run(["pg_dump", "-Fc", "-f", dump, url], check=True)
    assert not GeneralPause.objects.exists()
    subprocess.run(["pg_restore", "--clean", "-d", url, dump], check=True)
    connection.close(), open_workspace()
    assert GeneralPause.objects.get().snapshot_at
    GeneralPause.objects.all().delete(), open_workspace()
    assert not GeneralPause.objects.exists()


def test_dump_is_not_loaded():
    with pytest.raises(Refusal, match="move-to"):
        call_command("loaddata", "dump.json")


def test_only_commands_that_start_or_add_make_a_home(empty_site, tmp_path):
    for command in (["agent", "list"], ["doctor"], ["backup", str(tmp_path)], ["dumpdata"]):
        assert f"no home in {empty_site.home}" in empty_site.run(*command, status=1)
    assert "--command" in empty_site.run("agent", "add", "--help")
    assert not empty_site.home.exists()
    made = subprocess.run(
        ["wakeful", "user", "add", "ada"], env=empty_site.env, capture_output=True
    )
    assert f"Made a new home in {empty_site.home}".encode() in made.stderr


@pytest.mark.postgres
def test_no_lock_outlives_a_command_behind_a_pooler(site, tmp_path):
    if not (pgbouncer := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs pgbouncer")
    url, port = urlsplit(site.env["WAKEFUL_DATABASE_URL"]), free_port()
    (settings := tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={url.hostname} port={url.port} user={url.username}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_round_robin = 1\n"
    )
    site.start(pgbouncer, settings, *["--user=nobody"] * (os.getuid() == 0))
    with socket.socket() as probe:
        eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
    site.set(DATABASE_URL=url._replace(netloc=f"{url.username}@127.0.0.1:{port}").geturl())
    site.run("agent", "add", "bot", "--command", "echo Awake")
    server = site.serve()
    with site.http(site.run("key", "create", "owner")) as http:
        for _ in range(8):  # More than it takes for a statement to be prepared.
            http.post("conversations/bot/messages", json={"text": "Hello"})
        eventually(lambda: len(http.get("executions?status=succeeded").json()) == 8)
    server.kill_all()
    with connection.cursor() as cursor:
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        locks = f"SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND {here}"
        eventually(lambda: not cursor.execute(locks).fetchall())
    assert "Traceback" not in server.log
