import sys
from pathlib import Path

import click
from django.conf import settings

from project import environment
from project.management.base import as_command, takes_yes
from wakeful.errors import Refusal
from wakeful.runs.pausing import pauses_in_lines
from wakeful.timing import find_zone
from wakeful.upkeep import folder
from wakeful.upkeep.backup import Plan, restore
from wakeful.words import escaped, in_words, listed


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@takes_yes
def restore_home(file: Path, yes: bool) -> None:
    """Restore a backup into an empty or a stopped home. It starts with everything paused.

    FILE: As `wakeful backup` wrote it.
    """
    home = settings.WAKEFUL_HOME
    if environment.text("DATABASE_URL"):
        raise Refusal(
            "A backup is a SQLite home, and WAKEFUL_DATABASE_URL names another database. Unset "
            f"it, here and in {home / '.env'}, or restore into another WAKEFUL_HOME."
        )

    def confirm(plan: Plan) -> None:
        taken_at = in_words(plan.taken_at, find_zone(settings.WAKEFUL_TIMEZONE))
        print(f"The backup of {taken_at} is whole, and opens.")
        if home / folder.DATABASE in plan.replaced:
            print(f"It replaces the home in {home}, and all that has happened there since.")
            print(f"That is: {listed(e.name for e in plan.replaced if e.suffix != '.lock')}.")
            if not yes and sys.stdin.isatty() and not click.confirm("Go on?"):
                raise Refusal("Nothing was changed.")

    plan = restore(file, home, confirm)
    print(f"Restored into {home}.")
    if plan.kept_in.exists():
        print(f"What it replaced is in {plan.kept_in}. Delete that once you are sure.")
    for line in pauses_in_lines():
        print(escaped(line))
    print("Start it first: wakeful serve")


Command = as_command(restore_home)
