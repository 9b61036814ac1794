"""Which commands may make a home. A mistyped WAKEFUL_HOME must not look like an empty workspace."""

import os
from collections.abc import Sequence
from pathlib import Path

from wakeful.host import home_folder
from wakeful.upkeep import folder

STARTING = {"serve", "worker", "qcluster", "celery", "connect", "migrate", "restore", "runserver"}
ADDING = {"add", "create", "login", "install", "run", "allow"}
"""The subcommands that make a home, whichever command they belong to."""
NEED_NO_HOME = {"help", "check", "makemigrations", "spectacular"}
URL_IN_THE_SHELL = os.environ.get("WAKEFUL_DATABASE_URL")


def asks_for_help(arguments: Sequence[str]) -> bool:
    return not {"--help", "-h"}.isdisjoint(arguments)


def makes_a_home(arguments: Sequence[str]) -> bool:
    command, subcommand, *_ = *arguments, "", ""
    is_starting = command in STARTING and {"--remove", "--check", "--plan"}.isdisjoint(arguments)
    return (is_starting or subcommand in ADDING) and not asks_for_help(arguments)


def needs_a_home(arguments: Sequence[str]) -> bool:
    is_exempt = arguments[0] in NEED_NO_HOME or list(arguments[:2]) == ["service", "uninstall"]
    return not is_exempt and not asks_for_help(arguments)


def missing_home() -> Path | None:
    """Return the data folder if it has neither a database nor settings that may name one."""
    home = home_folder()
    if home.is_file() or os.environ.get("WAKEFUL_DATABASE_URL", "").strip():
        return None
    signs = folder.DATABASE, folder.HALF_RESTORED, ".env"
    return None if any((home / name).exists() for name in signs) else home


def look_past_postgresql() -> None:
    """Have `move-to` read the SQLite file, even if the settings already name the new database."""
    home = home_folder()
    is_unmoved = (home / folder.DATABASE).exists() and not folder.snapshot_time(home)
    if is_unmoved and not (URL_IN_THE_SHELL or "").strip().startswith("sqlite"):
        os.environ["WAKEFUL_DATABASE_URL"] = ""
