from contextlib import ExitStack
from pathlib import Path

import click
from django.conf import settings
from django.db import connection
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from project import environment
from project.management import homes
from project.management.base import as_command
from wakeful.errors import Refusal
from wakeful.upkeep import folder
from wakeful.upkeep.moving import move_home
from wakeful.upkeep.setup import open_workspace


@click.command()
@click.argument("url", metavar="DATABASE_URL")
def move_to(url: str) -> None:
    """Copy a stopped SQLite home into an empty PostgreSQL database, check it, and switch over.

    URL: postgres://USER@HOST/NAME
    """
    home, url = settings.WAKEFUL_HOME, url.strip()
    if connection.vendor != "sqlite":
        raise Refusal("This home uses PostgreSQL already.")
    if not url.startswith("postgres"):
        raise Refusal("DATABASE_URL must be postgres://USER:PASS@HOST/NAME.")
    config, file = environment.database(home, url), Path(connection.settings_dict["NAME"])
    bars = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    )
    stages: dict[str, TaskID] = {}
    drawing = ExitStack()

    def show(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            drawing.enter_context(bars)
            stages[stage] = bars.add_task(stage, total=total)
        bars.update(stages[stage], completed=done)

    with folder.alone_in(home), drawing:
        open_workspace(may_create=False)
        connection.close()
        print(f"Moving {file} to the database {config['NAME']}.", flush=True)
        rows = move_home(home, file, url, config, show)
    print(f"Copied {rows:,} rows, and found both sides equal.")
    print(f"{home / '.env'} now sets WAKEFUL_DATABASE_URL. Start Wakeful as before.")
    print("The SQLite file is unchanged. To go back to it as of now, delete that line.")
    if homes.URL_IN_THE_SHELL not in (None, url):
        print("This shell sets WAKEFUL_DATABASE_URL too, which wins over the file. Unset it.")


Command = as_command(move_to)
