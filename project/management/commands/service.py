from typing import Annotated

import typer

from project.management.base import as_command, command_group
from wakeful.upkeep import service

app = command_group("Start Wakeful at each login, and after a crash.")
Command = as_command(app)


@app.command()
def install(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
) -> None:
    """Run `wakeful serve` as a service of this user, with this home and this PATH."""
    for sentence in service.install(host, port):
        print(sentence, flush=True)


@app.command()
def uninstall() -> None:
    """Stop the service, and remove it. Wakeful's data stays."""
    for sentence in service.uninstall():
        print(sentence, flush=True)
