"""The commands that connect a coding agent, and take over one of its runs."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution, ExecutionStep
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, quote
from wakeful.git import root_above
from wakeful.members import connections
from wakeful.runners.locks import lock_if_free
from wakeful.runners.table import CONNECTABLE, PRESETS
from wakeful.runs import control, worktrees
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.access import find_execution
from wakeful.wakeups.queries import is_polled
from wakeful.words import listed


@click.command()
@click.argument("program", metavar="|".join(CONNECTABLE))
@click.option("--name", help="The agent's name. By default, the program's name.")
@click.option(
    "--root",
    multiple=True,
    metavar="DIR",
    help="A folder under which the agent may be woken. By default, your home folder.",
)
@click.option("--command", help="The program's command, with any flags for unattended runs.")
@click.option("--remove", is_flag=True, help="Disconnect the coding agent.")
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


LONGEST_WAIT_SECONDS = 30


@click.command("attach")
@click.argument("id", metavar="RUN")
def attach(id: str) -> None:
    """Stop a coding agent's run, and open its session in this terminal.

    Other runs keep out of its folder until you leave the session.
    """
    open_workspace(may_create=False)
    caller = Caller(Principal.objects.owner()).as_manager()
    run = find_execution(caller, id)
    if not (preset := PRESETS.get(run.agent.runner)):
        raise Conflict(f"{run.agent} is no coding agent, so its runs have no session to open.")
    if not preset.resume_words:
        raise Conflict(f"Wakeful doesn't know how a terminal opens a session of {run.agent}.")
    if not run.directory or not (run.session or run.status == Execution.Status.RUNNING):
        raise Conflict("That run has no session: it has not started, or is in no folder.")
    if not run.finished_at:
        control.cancel(caller, run)
        print("The run is cancelled.", flush=True)
        _wait_for_its_program(run)
        run.refresh_from_db()
    if not (run.session and (folder := run.resume_in)):
        raise Conflict("It was stopped before its program had begun a session.")

    program = preset.program_in(run.agent.command)
    with ExitStack() as locks:
        if held := lock_if_free(worktrees.lock_of(root_above(Path(folder)) or folder)):
            locks.enter_context(held)
        # Ctrl-C is for the agent's own terminal, which shares this process group.
        locks.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: None))
        arguments = [*program, *preset.resume_words[1:], run.session]
        try:
            code = subprocess.run(
                arguments, cwd=folder, env=os.environ | {"PWD": folder}
            ).returncode
        except OSError as error:
            raise Conflict(
                f"{preset.label} could not start in {folder}: {error.strerror}."
            ) from None
    sys.exit(code)


def _wait_for_its_program(run: Execution) -> None:
    """The dispatcher notes a step once the program has ended and its session is saved."""
    stops = run.steps.filter(kind=ExecutionStep.Kind.STOPPED, at__gte=run.started_at)
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while run.status == Execution.Status.RUNNING and not stops.exists():
        if time.monotonic() > deadline:
            raise Conflict("Its program has not been seen to stop. Is the cluster running?")
        time.sleep(0.1)
