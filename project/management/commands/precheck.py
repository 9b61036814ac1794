import shlex
from typing import Annotated

import typer

from project.management.base import as_command, command_group, given, print_table
from wakeful.wakeups.models import Precheck
from wakeful.wakeups.models.precheck import find_check
from wakeful.wakeups.operations import checks
from wakeful.words import masked

app = command_group("Add, list and remove the tests that a wake-up's `check` can name.")
Command = as_command(app)


@app.command()
def add(
    name: str,
    command: Annotated[str | None, typer.Option(help="Status 0 passes, and 1 doesn't.")] = None,
    url: Annotated[str | None, typer.Option(help="2xx passes; 404, 410 and 412 don't.")] = None,
    wake_on: Annotated[str, typer.Option(metavar="pass|change")] = "pass",
) -> None:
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
def remove(name: str) -> None:
    """Remove a check that no wake-up needs."""
    checks.remove_check(find_check(name))
    print(f"Removed {name}.")
