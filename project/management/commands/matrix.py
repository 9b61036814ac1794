import sys

import click

from project.management import bridging
from project.management.base import as_command, command_group
from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Address, Input, Text
from wakeful.bridges import people, setup
from wakeful.bridges.matrix.service import MATRIX, USER_ID, with_nio
from wakeful.bridges.models import Bot, Room
from wakeful.errors import Conflict, Invalid, Refusal, quote

app = command_group("Sign the Matrix bot in, and run its bridge.")
Command = as_command(app)


class Login(Input):
    homeserver = Address()
    user = Text(max_length=255)


@app.command()
@click.argument("homeserver")
@click.argument("user")
def login(homeserver: str, user: str) -> None:
    """Sign the bot in, as a new device. Its password is asked for, or read from a pipe.

    HOMESERVER: Such as https://matrix.example.org. USER: Such as @wakeful:example.org.
    """
    client, values = with_nio("client"), Login.read({"homeserver": homeserver, "user": user})
    is_typed = sys.stdin.isatty()
    password = click.prompt("Password", hide_input=True) if is_typed else sys.stdin.readline()
    server, password = values["homeserver"].rstrip("/"), password.rstrip("\r\n")
    bot = setup.ask(client.sign_in(server, values["user"], password))
    other = Bot.objects.filter(pk=MATRIX.name).exclude(user_id=bot.user_id).first()
    if other and Room.objects.filter(service=MATRIX.name).exists():
        raise Conflict(f"{other} is in rooms. Remove it from them before you change the bot.")
    setup.sign_in(MATRIX, bot)
    print(f"Signed in as {bot}, on the device {bot.device_id}.")
    try:
        setup.ask(client.cross_sign(bot, password))
        print("The device is cross-signed.")
    except Refusal as refusal:
        print(
            f"The device is not cross-signed. {refusal.detail} In encrypted rooms, some clients "
            "will hide what the bot says, and keep from it what people say. Reset the account's "
            "identity on the homeserver's account page, and sign in again."
        )
    print(MATRIX.obstacle() or "`wakeful serve` runs the bridge. Invite the bot to a room.")


@app.command()
@click.argument("user")
@click.argument("name")
def link(user: str, name: str) -> None:
    """Say that a Matrix user is a person who is known here."""
    if not USER_ID.fullmatch(user := user.strip()) or len(user) > 255:
        raise Invalid(f"{quote(user)} is no Matrix user. Write it like @ada:example.org.")
    people.link(MATRIX, user, find_person(name))
    print(f"{user} is {name}.")


bridging.add_run_and_logout(app, MATRIX)
