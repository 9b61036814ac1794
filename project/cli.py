"""The `wakeful` command. Its commands are Django's management commands."""

import os
import sys
from importlib import import_module
from importlib.metadata import version

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

from project.environment import recall_connection
from wakeful.errors import Refusal

HELP = """\
Wakeful is the alarm clock for AI agents.

Usage: wakeful COMMAND [OPTIONS]

  serve    Run the web server and the cluster
  connect  Let Claude Code or Codex be woken in its folder and session
  worker   Run the cluster alone
  user     Add, list and remove people
  agent    Add, change, list and remove agents
  team     Add, change, list and remove teams
  model    Add, change, list and remove model aliases
  key      Create, list and revoke bearer keys
  precheck Add, list and remove the tests that spare an agent a waking
  why      Say why a wake-up did or didn't fire
  tool     List and call the tools that agents use
  mcp      Serve those tools over standard input and output
  matrix   Sign the Matrix bot in, and run its bridge
  doctor   Look for what would keep an agent from being woken
  backup   Save a SQLite home while it runs
  celery   Run Celery's beat or worker, in place of the cluster or beside it

`wakeful COMMAND --help` tells more. Django's own commands work too: `wakeful help`.
Data is kept in WAKEFUL_HOME, by default your user's data folder."""


def main() -> None:
    """Answers what needs no Django at once."""
    match sys.argv[1:]:
        case [] | ["--help" | "-h"]:
            print(HELP)
        case ["--version"]:
            print(version("wakeful"))
        case _:
            manage()


def manage() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
    # The data folder holds conversations and secrets.
    os.umask(0o077)
    try:
        if sys.argv[1:3] == ["mcp", "--principal"] and sys.argv[3:]:
            recall_connection(sys.argv[3])
        import_module("project.settings")  # Django would hide a bad setting behind another error.
        execute_from_command_line(["wakeful", *sys.argv[1:]])
    except (ImproperlyConfigured, Refusal) as error:
        sys.exit(f"wakeful: {error}")
    except DatabaseError as error:
        sys.exit(f"wakeful: The database can't be used: {str(error).splitlines()[0]}")
    except PermissionError as error:
        sys.exit(f"wakeful: This user may not use {error.filename}.")
