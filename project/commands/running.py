"""The other ways to run Wakeful: the cluster alone, Celery, and a service of the user's."""

import os
import sys

import click
from django.conf import settings
from django.db import connections

from project.commands.base import command_group
from wakeful.cluster.sentinel import run_cluster
from wakeful.errors import Refusal
from wakeful.host import host_variables
from wakeful.upkeep import service
from wakeful.upkeep.setup import open_workspace


@click.command()
def worker() -> None:
    """Run the cluster, which fires wake-ups and runs agents, without the web server."""
    run_cluster()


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


service_commands = command_group("Start Wakeful at each login, and after a crash.")


@service_commands.command("install")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on.",
)
def install_service(host: str, port: int) -> None:
    """Install `wakeful serve` as a user service, with the current data folder and PATH."""
    for sentence in service.install(host, port):
        print(sentence, flush=True)


@service_commands.command("uninstall")
def uninstall_service() -> None:
    """Stop the service, and remove it. Wakeful's data stays."""
    for sentence in service.uninstall():
        print(sentence, flush=True)
