import sys
from typing import Annotated

import typer

from project.management.base import as_command, command_group
from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Address, Input, Text
from wakeful.errors import Refusal
from wakeful.matrix import people
from wakeful.matrix.setup import bridge_module, obstacle

app = command_group("Sign the Matrix bot in, and run its bridge.")
Command = as_command(app)


class Login(Input):
    homeserver = Address()
    user = Text(max_length=255)


@app.command()
def login(
    homeserver: Annotated[str, typer.Argument(help="Such as https://matrix.example.org.")],
    user: Annotated[str, typer.Argument(help="Such as @wakeful:example.org.")],
) -> None:
    """Sign the bot in, as a new device. Its password is asked for, or read from a pipe."""
    bridge, values = bridge_module(), Login.read({"homeserver": homeserver, "user": user})
    is_typed = sys.stdin.isatty()
    password = typer.prompt("Password", hide_input=True) if is_typed else sys.stdin.readline()
    bot = bridge.log_in(values["homeserver"].rstrip("/"), values["user"], password.rstrip("\r\n"))
    print(f"Signed in as {bot}, on the device {bot.device_id}.")
    print(obstacle() or "`wakeful serve` now starts the bridge. Invite the bot to a room.")


@app.command()
def run(parent: Annotated[int | None, typer.Option(hidden=True)] = None) -> None:
    """Run the bridge alone. `wakeful serve` does so too."""
    if reason := obstacle():
        raise Refusal(reason)
    bridge_module().run_bridge(parent)


@app.command()
def link(user: str, name: str) -> None:
    """Say that a Matrix user is a person who is known here."""
    people.link(user, find_person(name))
    print(f"{user} is {name}.")
