"""The commands for Telegram, Slack and Matrix."""

import sys
from collections.abc import Awaitable, Callable, Sequence

import click

from project.commands.base import command_group
from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Address, Input, Text
from wakeful.bridges import people, setup
from wakeful.bridges.base import Service
from wakeful.bridges.matrix.service import MATRIX, USER_ID, with_nio
from wakeful.bridges.models import Bot, Room
from wakeful.bridges.process import run_bridge
from wakeful.bridges.slack import service as slack
from wakeful.bridges.telegram import service as telegram
from wakeful.errors import Conflict, Invalid, Refusal, quote

takes_remove = click.option("--remove", is_flag=True, help="Remove the link or permission instead.")
FindChat = Callable[[Bot, str], Awaitable[tuple[str, str]]]


def takes_server(usual: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--server", metavar="URL", default=usual, help="Use this base URL for the service's API."
    )


class Where(Input):
    server = Address()


def address(server: str) -> str:
    return str(Where.read({"server": server})["server"]).rstrip("/")


def secret(name: str) -> str:
    """Ask for a secret on a terminal, or else read it from the next line of standard input."""
    if sys.stdin.isatty():
        return str(click.prompt(name, hide_input=True)).strip()
    if found := next(filter(None, (line.strip("\ufeff \t\r\n") for line in sys.stdin)), None):
        return found
    raise Invalid(f"Standard input has no {name.lower()}.")


def bridge_commands(service: Service, help: str) -> click.Group:
    """Make a service's command, with the `run` that `wakeful serve` starts, and `logout`."""
    app = command_group(help)

    @app.command()
    @click.option("--parent", type=int, hidden=True)
    def run(parent: int | None) -> None:
        """Run only the bridge. `wakeful serve` already runs it."""
        try:
            setup.bot_of(service)
            if reason := service.obstacle():
                Bot.objects.filter(pk=service.name).update(trouble=reason)
                raise Refusal(reason)
        except Refusal as refusal:
            if not parent:
                raise
            # With status 0, the server does not start it again and again.
            return print(f"The {service.title} bridge is not started. {refusal}", flush=True)
        return run_bridge(service, parent)

    @app.command()
    def logout() -> None:
        """Forget the bot's tokens, and stop the bridge."""
        setup.sign_out(service)
        print(f"Signed out. Wake-ups in {service.title} are held until the next login.")

    return app


def add_link_and_allow(app: click.Group, service: Service, find_chat: FindChat, how: str) -> None:
    @app.command()
    @click.argument("name")
    @takes_remove
    def link(name: str, remove: bool) -> None:
        """Print a one-time code that the person sends to the bot to link their chat account."""
        person = find_person(name)
        if remove:
            setup.unlink(service, person)
            return print(f"{person} is no longer linked in {service.title}.")
        bot, code = setup.bot_of(service), people.new_code(service, person)
        print(f"Within a day, {person} sends @{bot} `{how}` and this code:", file=sys.stderr)
        return print(code)

    # A Telegram group's id starts with a minus, as an option does.
    @app.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
    @click.argument("chat")
    @click.option(
        "--agent",
        multiple=True,
        metavar="NAME",
        help="Allow only this agent in the chat. Repeatable.",
    )
    @takes_remove
    def allow(chat: str, agent: Sequence[str], remove: bool) -> None:
        """Let the bot work in a group or a channel.

        CHAT is the id or name of the group or channel.
        """
        room_id, title = setup.ask(find_chat(setup.bot_of(service), chat.strip()))
        if remove:
            setup.disallow(service, room_id)
            return print(f"{room_id} is no longer allowed, and its conversation has ended.")
        names = [name for each in agent or () for name in each.split(",") if name.strip()]
        room = setup.allow(service, room_id, title, names)
        agents = ", ".join(service.agents_offered(room_id)) or "any agent"
        return print(f"Allowed {room_id}, with {agents}. Its conversation is {room.pk}.")


telegram_commands = bridge_commands(
    telegram.TELEGRAM, "Sign the Telegram bot in, link people, and allow groups."
)


@telegram_commands.command("login")
@takes_server(telegram.SERVER)
def sign_in_to_telegram(server: str) -> None:
    """Sign the bot in. Its token is asked for, or read from a pipe."""
    bot = setup.ask(telegram.identify(address(server), secret("Bot token")))
    setup.sign_in(telegram.TELEGRAM, bot)
    print(f"Signed in as @{bot}. Next, for each person: wakeful telegram link NAME")


add_link_and_allow(telegram_commands, telegram.TELEGRAM, telegram.find_chat, "/link")


slack_commands = bridge_commands(
    slack.SLACK, "Sign the Slack app in, link people, and allow channels."
)


@slack_commands.command("manifest")
def print_manifest() -> None:
    """Print the manifest for creating the Slack app."""
    print(slack.MANIFEST.read_text(), end="")


@slack_commands.command("login")
@takes_server(slack.SERVER)
def sign_in_to_slack(server: str) -> None:
    """Sign the app in. Its two tokens are asked for, or read from a pipe, a line each."""
    tokens = [secret("Bot token (xoxb-…)"), secret("App-level token (xapp-…)")]
    bot = setup.ask(slack.identify(address(server), tokens))
    setup.sign_in(slack.SLACK, bot)
    print(f"Signed in as @{bot}. Next, for each person: wakeful slack link NAME")


add_link_and_allow(slack_commands, slack.SLACK, slack.find_chat, "!link")


matrix_commands = bridge_commands(MATRIX, "Sign the Matrix bot in, and run its bridge.")


class Login(Input):
    homeserver = Address()
    user = Text(max_length=255)


@matrix_commands.command("login")
@click.argument("homeserver")
@click.argument("user")
def sign_in_to_matrix(homeserver: str, user: str) -> None:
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


@matrix_commands.command("link")
@click.argument("user")
@click.argument("name")
def link_in_matrix(user: str, name: str) -> None:
    """Link the Matrix account USER to the person NAME in Wakeful."""
    if not USER_ID.fullmatch(user := user.strip()) or len(user) > 255:
        raise Invalid(f"{quote(user)} is no Matrix user. Write it like @ada:example.org.")
    people.link(MATRIX, user, find_person(name))
    print(f"{user} is {name}.")
