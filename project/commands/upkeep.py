"""The commands that examine a home, back it up, restore it and move it."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import click
from django.conf import settings
from django.db import connection
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from project import environment
from project.commands import homes
from project.commands.base import takes_yes
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Conflict, NotFound, Refusal, quote
from wakeful.runs.pausing import pauses_in_lines
from wakeful.terminal.finding import LEAST_START
from wakeful.timing import find_zone
from wakeful.upkeep import folder
from wakeful.upkeep.backup import Plan, back_up, restore
from wakeful.upkeep.doctor import EXAMINATIONS, Complaints, Remark
from wakeful.upkeep.moving import move_home
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.access import find_wakeup, id_starts_with
from wakeful.wakeups.explain.why import why as explain
from wakeful.wakeups.models import Wakeup
from wakeful.words import escaped, in_words, listed


@click.command()
def doctor() -> None:
    """Check for problems that would keep an agent from being woken. Exits with 1 if any exist."""
    open_workspace(may_create=False)
    found = {subject: _complaints(examine) for subject, examine in EXAMINATIONS.items()}
    for subject, complaints in found.items():
        for complaint in complaints or ["Fine."]:
            print(f"{subject + ':':10}{complaint}")
    sys.exit(any(not isinstance(e, Remark) for each in found.values() for e in each))


def _complaints(examine: Callable[[], Complaints]) -> list[str]:
    """Run one examination. If it is refused midway, the refusal is its last complaint."""
    found: list[str] = []
    try:
        found.extend(examine())
    except Refusal as refusal:
        found.append(refusal.detail)
    return found


@click.command()
@click.argument("id")
def why(id: str) -> None:
    """Say why a reminder, a timer or a schedule did or didn't fire."""
    open_workspace(may_create=False)
    manager = Caller(Principal.objects.owner()).as_manager()
    try:
        wakeup = find_wakeup(manager, id)
    except NotFound:
        starting = Wakeup.objects.filter(id_starts_with(id), conversation__key=None)
        if len(id.strip()) < LEAST_START or not (found := list(starting[:10])):
            raise
        if found[1:]:
            raise Conflict(f"{quote(id)} fits several: {listed(found)}.") from None
        (wakeup,) = found
    print(escaped(explain(wakeup, clock.now())))


@click.command()
@click.argument("target", type=click.Path(path_type=Path), default=".")
def backup(target: Path) -> None:
    """Back up a SQLite data folder, even while Wakeful runs, and print the backup's path.

    TARGET is a new .tar.gz file, or a folder. Restore the backup with `wakeful restore`.
    """
    if not target.name.endswith((".tar.gz", ".tgz")):
        target /= f"wakeful-{clock.now():%Y%m%dT%H%M%SZ}.tar.gz"
    back_up(target)
    print(target)


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@takes_yes
def restore_home(file: Path, yes: bool) -> None:
    """Restore a backup while Wakeful is stopped. Wakeful then starts with everything paused.

    FILE is a backup made by `wakeful backup`.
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


@click.command()
@click.argument("url", metavar="DATABASE_URL")
def move_to(url: str) -> None:
    """Copy the SQLite data into an empty PostgreSQL database, verify it, and switch over.

    Stop Wakeful first. URL has the form postgres://USER@HOST/NAME.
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
