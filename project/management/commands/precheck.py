import shlex

import click

from project.management.base import as_command, command_group, given, print_table
from wakeful.wakeups.models import Precheck
from wakeful.wakeups.models.options import find_check
from wakeful.wakeups.operations import checks
from wakeful.words import masked

app = command_group("Add, list and remove the tests that a wake-up's `check` can name.")
Command = as_command(app)


@app.command()
@click.argument("name")
@click.option("--command", help="Status 0 passes, and 1 doesn't.")
@click.option("--url", help="2xx passes; 404, 410 and 412 don't.")
@click.option("--wake-on", default="pass", show_default=True, metavar="pass|change")
def add(name: str, command: str | None, url: str | None, wake_on: str) -> None:
    """Add a check. An agent is woken only if it passes, or only if its output has changed."""
    print(f"Added the check {checks.add_check(given(**locals()), on_host=True)}.")


@app.command("list")
def list_() -> None:
    """List the checks."""
    print_table(
        ["NAME", "WAKE ON", "TEST"],
        (
            [c.name, c.wake_on, masked(c.url) or shlex.join(c.command)]
            for c in Precheck.objects.all()
        ),
    )


@app.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a check that no wake-up needs."""
    checks.remove_check(find_check(name))
    print(f"Removed {name}.")
