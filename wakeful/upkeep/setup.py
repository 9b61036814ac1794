"""Prepare a new or older home for use, and check its settings. Every command starts here."""

import subprocess
import sys
from collections.abc import Collection
from difflib import get_close_matches
from itertools import chain
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from wakeful.accounts.models import Agent, ModelAlias, Person
from wakeful.accounts.principals import add_person
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.db.locks import exclusively
from wakeful.errors import Refusal, quote
from wakeful.host import host_variables, variables_in_file
from wakeful.members.membership import create_conversation
from wakeful.runs.pausing import pause_restored_home
from wakeful.upkeep import folder, upgrades


def open_workspace(may_create: bool = True) -> None:
    """Migrate, make the first owner and conversation, and pause a home that was restored."""
    home = settings.WAKEFUL_HOME
    if (home / folder.HALF_RESTORED).exists():
        raise Refusal(f"A restore into {home} was interrupted. Run `wakeful restore` again.")
    if not may_create and _is_own_file() and not (home / folder.DATABASE).exists():
        raise folder.no_home(home)  # Refuse before connecting, which would create the file.
    executor = MigrationExecutor(connection)
    upgrades.refuse_later_release(executor.loader)
    if not (may_create or executor.loader.applied_migrations):
        upgrades.refuse_to_leave_sqlite_behind()
        raise folder.no_home(_place())
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, skip_checks=True)
    if not Person.objects.exists():
        _make_owner()
    if _is_own_file() and folder.snapshot_time(home):
        _pause_snapshot(home)
    if connection.vendor == "postgresql" and not _is_original():
        _pause_loaded_dump()


@exclusively("owner")
def _make_owner() -> None:
    if not Person.objects.exists():
        owner = add_person({"name": "owner", "operator": True})
        create_conversation(Caller(owner), {"name": "general"})
        print(f"Made a new home in {_place()}.", file=sys.stderr)


def _pause_snapshot(home: Path) -> None:
    """Pause a restored home. Remove the snapshot marker only after the pause is committed."""
    with exclusively("snapshot"):
        if taken_at := folder.snapshot_time(home):
            pause_restored_home(taken_at)
    (home / folder.SNAPSHOT).unlink(missing_ok=True)


def _is_original() -> bool | None:
    """False if PostgreSQL's database was loaded from a dump, and None if it has no marker yet.

    The marker is a sequence that holds its own OID. Replicas and pg_upgrade keep OIDs; dumps don't.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT bool_and(pg_sequence_last_value(oid) IS NOT DISTINCT FROM oid::bigint) "
            "FROM pg_class WHERE oid = to_regclass('wakeful_oid')"
        )
        is_original: bool | None = cursor.fetchone()[0]
    return is_original


@exclusively("snapshot")
def _pause_loaded_dump() -> None:
    if is_original := _is_original():
        return
    if is_original is False:
        pause_restored_home(upgrades.last_heartbeat() or clock.now())
    with connection.cursor() as cursor:
        # Take a new OID, since the next restore into an empty server could repeat this one.
        cursor.execute("DROP SEQUENCE IF EXISTS wakeful_oid")
        cursor.execute("CREATE SEQUENCE wakeful_oid")
        cursor.execute("SELECT setval('wakeful_oid', to_regclass('wakeful_oid')::oid::bigint)")


def _is_own_file() -> bool:
    return Path(connection.settings_dict["NAME"]) == settings.WAKEFUL_HOME / folder.DATABASE


def _place() -> str:
    name = connection.settings_dict["NAME"]
    return str(settings.WAKEFUL_HOME) if _is_own_file() else f"the database {name}"


def run_apart(command: list[str], **variables: str) -> str:
    """Run a command in a subprocess with other WAKEFUL_* settings. Return its error, or ""."""
    changed = {f"WAKEFUL_{name}": value for name, value in variables.items()}
    done = subprocess.run(
        [sys.executable, "-Pm", "project", *command],
        env=host_variables() | changed,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    last_line = done.stderr.strip().rpartition("\n")[2].removeprefix("wakeful: ")
    return (last_line or f"It exited with status {done.returncode}.") if done.returncode else ""


def unknown_settings(names: Collection[str]) -> list[str]:
    """Return a complaint for each unknown WAKEFUL_* name, with the closest known name."""
    passed_on = Agent.objects.active().values_list("pass_env", flat=True)
    keys = ModelAlias.objects.values_list("key_variable", flat=True)
    known = {*settings.WAKEFUL_VARIABLES, *keys, *chain.from_iterable(passed_on)}
    return [
        f"{quote(name)} is no setting. The nearest is {get_close_matches(name, known, 1, 0)[0]}."
        for name in sorted(set(names) - known)
        if name.startswith("WAKEFUL_")
    ]


def check_settings_file() -> None:
    """Refuse unknown settings in `.env`: a misspelt WAKEFUL_PERMISSION_MODE would allow all."""
    if unknown := unknown_settings(variables_in_file(settings.WAKEFUL_HOME)):
        raise Refusal(f"In {settings.WAKEFUL_HOME / '.env'}: {' '.join(unknown)}")
