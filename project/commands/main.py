"""Starts Django, and runs a command of the host or one of Django's own."""

import atexit
import gc
import os
import sys
from collections.abc import Collection
from contextlib import ExitStack
from difflib import get_close_matches
from importlib import import_module
from tempfile import TemporaryDirectory

import click
import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands
from django.db import DatabaseError
from django.utils.module_loading import import_string

from project.cli import ON_THE_HOST
from project.commands import homes
from project.environment import recall_connection
from wakeful.errors import Refusal, quote
from wakeful.host import narrow_token
from wakeful.upkeep.folder import no_home
from wakeful.words import escaped

PATHS = {name: path for group in ON_THE_HOST.values() for name, (path, _) in group.items()}
ACT_AS_THE_TOKEN = {"mcp", "tool"}
NOT_FOR_REST_FRAMEWORK = "requests", "markdown", "pygments", "yaml", "django.contrib.postgres"
"""DRF imports these for features that Wakeful doesn't use, which takes 20 MB and 150 ms."""


def host_command(name: str) -> click.Command:
    command: click.Command = import_string(f"project.commands.{PATHS[name]}")
    return command


def run_on_the_host(name: str, *arguments: str) -> None:
    host_command(name)(
        arguments, f"wakeful {name}", obj=[name, *arguments], help_option_names=["--help", "-h"]
    )


def manage(other_commands: Collection[str] = ()) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
    gc.set_threshold(50_000)  # A start or a batch makes that many objects, but no garbage.
    atexit.register(gc.freeze)  # Python would search all that is loaded for garbage as it exits.
    # The data folder holds conversations and secrets.
    os.umask(0o077)
    try:
        if narrow_token() and not set(sys.argv[1:2]) <= ACT_AS_THE_TOKEN:
            raise Refusal(
                f"{quote(sys.argv[1])} is not open to a run. WAKEFUL_TOKEN holds a run's token, "
                "and the commands of the host act as its owner."
            )
        if sys.argv[1:3] == ["mcp", "--principal"] and sys.argv[3:]:
            recall_connection(sys.argv[3])
        if sys.argv[1:2] == ["move-to"]:
            homes.look_past_postgresql()
        _run(sys.argv[1:] or ["help"], other_commands)
    except (ImproperlyConfigured, Refusal) as error:
        sys.exit(f"wakeful: {escaped(error)}")
    except DatabaseError as error:
        sys.exit(f"wakeful: The database can't be used: {str(error).splitlines()[0]}")
    except PermissionError as error:
        sys.exit(f"wakeful: This user may not use {error.filename}.")


def _run(arguments: list[str], other_commands: Collection[str]) -> None:
    missing = None if homes.makes_a_home(arguments) else homes.missing_home()
    with ExitStack() as scratch:
        if missing:  # Django's settings need a folder, even to show help.
            os.environ["WAKEFUL_HOME"] = scratch.enter_context(TemporaryDirectory())
        import_module("project.settings")  # Django would hide a bad setting behind another error.
        _import_without("rest_framework.compat", NOT_FOR_REST_FRAMEWORK)
        django.setup()
        name = arguments[0]
        known = [*PATHS, *get_commands(), "help", "--help", "-h"]
        if name not in known:
            near = get_close_matches(name.lower(), [*other_commands, *known], n=1)
            hint = f"Did you mean `{near[0]}`?" if near else "`wakeful --help` lists them."
            raise Refusal(f"There is no command {quote(name)}. {hint}")
        if missing and homes.needs_a_home(arguments):
            raise no_home(missing)
        if name in PATHS:
            run_on_the_host(*arguments)
        else:
            execute_from_command_line(["wakeful", *arguments])


def _import_without(module: str, extras: Collection[str]) -> None:
    """Import a module as if the packages that it would use if it could were not installed."""
    hidden = [name for name in extras if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]
