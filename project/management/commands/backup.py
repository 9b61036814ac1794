from pathlib import Path
from typing import Annotated

import typer

from project.management.base import as_command, single_command
from wakeful.db import clock
from wakeful.upkeep.backup import back_up

app = single_command()
Command = as_command(app)


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="A new .tar.gz file, or a folder.")] = Path(),
) -> None:
    """Save a SQLite home while it runs, and print where. `wakeful restore` takes the file."""
    if not target.name.endswith((".tar.gz", ".tgz")):
        target /= f"wakeful-{clock.now():%Y%m%dT%H%M%SZ}.tar.gz"
    back_up(target)
    print(target)
