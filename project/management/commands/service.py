import click

from project.management.base import as_command, command_group
from wakeful.upkeep import service

app = command_group("Start Wakeful at each login, and after a crash.")
Command = as_command(app)


@app.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def install(host: str, port: int) -> None:
    """Run `wakeful serve` as a service of this user, with this home and this PATH."""
    for sentence in service.install(host, port):
        print(sentence, flush=True)


@app.command()
def uninstall() -> None:
    """Stop the service, and remove it. Wakeful's data stays."""
    for sentence in service.uninstall():
        print(sentence, flush=True)
