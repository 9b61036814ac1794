from pathlib import Path
from typing import Annotated

import typer
from django.utils import timezone

from project.management.base import as_command, single_command
from wakeful.backup import back_up
from wakeful.workspace import open_workspace

app = single_command()
Command = as_command(app)


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(help="A new .tar.gz file, or a folder.")] = Path(),
) -> None:
    """Save a SQLite home while it runs, and print where. Unpacked, the file is a home."""
    open_workspace()
    if target.is_dir():
        target /= f"wakeful-{timezone.now():%Y%m%dT%H%M%SZ}.tar.gz"
    back_up(target)
    print(target)
