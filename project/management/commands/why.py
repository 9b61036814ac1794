import click

from project.management.base import as_command
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Conflict, NotFound, quote
from wakeful.terminal.finding import LEAST_START
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.access import find_wakeup, id_starts_with
from wakeful.wakeups.explain.why import why as explain
from wakeful.wakeups.models import Wakeup
from wakeful.words import escaped, listed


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


Command = as_command(why)
