import click

from project.management.base import as_command
from wakeful.cluster.sentinel import run_cluster


@click.command()
def worker() -> None:
    """Run the cluster alone: it fires wake-ups and runs agents."""
    run_cluster()


Command = as_command(worker)
