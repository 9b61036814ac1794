from pathlib import Path

import click

from project.management.base import as_command
from wakeful.db import clock
from wakeful.upkeep.backup import back_up


@click.command()
@click.argument("target", type=click.Path(path_type=Path), default=".")
def backup(target: Path) -> None:
    """Save a SQLite home while it runs, and print where. `wakeful restore` takes the file.

    TARGET: A new .tar.gz file, or a folder.
    """
    if not target.name.endswith((".tar.gz", ".tgz")):
        target /= f"wakeful-{clock.now():%Y%m%dT%H%M%SZ}.tar.gz"
    back_up(target)
    print(target)


Command = as_command(backup)
