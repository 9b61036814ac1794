from collections.abc import Sequence

import click

from project.management.base import as_command
from wakeful.db import clock
from wakeful.errors import Invalid, quote
from wakeful.members import connections
from wakeful.runners.table import CONNECTABLE
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.queries import is_polled
from wakeful.words import listed


@click.command()
@click.argument("program", metavar="|".join(CONNECTABLE))
@click.option("--name", help="The agent's. By default the program's.")
@click.option(
    "--root",
    multiple=True,
    metavar="DIR",
    help="It may be woken in here. By default your home folder.",
)
@click.option("--command", help="How to start it, with the flags for unattended runs.")
@click.option("--remove", is_flag=True, help="Undo it.")
def connect(
    program: str, name: str | None, root: Sequence[str], command: str | None, remove: bool
) -> None:
    """Let a coding agent set reminders, and be woken in the same folder and session."""
    if not (preset := CONNECTABLE.get(program.strip().lower())):
        raise Invalid(
            f"{quote(program)} can't be connected. Choose {listed(CONNECTABLE, 'or')}. For another "
            "coding agent: wakeful agent add NAME --preset acp --command CMD"
        )
    open_workspace(may_create=not remove)
    name = name or connections.usual_name(preset)
    if remove:
        print(*connections.disconnect(preset, name), sep="\n")
        return
    print(*connections.connect(preset, name, list(root), command), sep="\n")
    if not is_polled(clock.now()):
        print("Nothing is woken until Wakeful runs. Start it: wakeful serve")
    print(f"\nTry it: start `{preset.name}` in a repository, and say")
    print("  Set a Wakeful reminder to look at git status in two minutes.")


Command = as_command(connect)
