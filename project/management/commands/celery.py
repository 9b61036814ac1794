import os
import sys

import click
from django.conf import settings
from django.db import connections

from project.management.base import as_command
from wakeful.errors import Refusal
from wakeful.host import host_variables
from wakeful.upkeep.setup import open_workspace


@click.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
@click.pass_context
def celery(context: click.Context) -> None:
    """Run Celery for Wakeful: `wakeful celery beat` once, and `wakeful celery worker`."""
    if {"--help", "-h"}.isdisjoint(context.args):
        if not settings.WAKEFUL_CELERY_BROKER_URL:
            raise Refusal("Set WAKEFUL_CELERY_BROKER_URL first, such as redis://localhost:6379/0.")
        open_workspace()
        connections.close_all()
    program = [sys.executable, "-Pm", "celery", "--app", "project.celery"]
    os.execve(sys.executable, [*program, *(context.args or ["--help"])], host_variables())


Command = as_command(celery)
