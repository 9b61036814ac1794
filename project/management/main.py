import os
import sys
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import DatabaseError

from project.environment import recall_connection
from wakeful.errors import Refusal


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
