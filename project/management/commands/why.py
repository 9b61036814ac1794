from project.management.base import as_command, single_command
from wakeful.accounts.models import Principal
from wakeful.conversations.auth.callers import Caller
from wakeful.db import clock
from wakeful.wakeups.access import find_wakeup
from wakeful.wakeups.explain.why import why as explain
from wakeful.workspace.setup import open_workspace

app = single_command()
Command = as_command(app)


@app.command()
def why(id: str) -> None:
    """Say why a reminder, a timer or a schedule did or didn't fire."""
    open_workspace()
    print(explain(find_wakeup(Caller(Principal.objects.owner()).as_manager(), id), clock.now()))
