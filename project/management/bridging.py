"""The subcommands that the bridges' commands share."""

import sys
from collections.abc import Awaitable, Callable, Sequence

import click

from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Address, Input
from wakeful.bridges import people, setup
from wakeful.bridges.base import Service
from wakeful.bridges.models import Bot
from wakeful.bridges.process import run_bridge
from wakeful.errors import Invalid, Refusal


def takes_server(usual: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--server", metavar="URL", default=usual, help="Another address for its API."
    )


takes_remove = click.option("--remove", is_flag=True, help="Undo it.")
FindChat = Callable[[Bot, str], Awaitable[tuple[str, str]]]


class Where(Input):
    server = Address()


def address(server: str) -> str:
    return str(Where.read({"server": server})["server"]).rstrip("/")


def secret(name: str) -> str:
    """Asked for on a terminal, or else the next line of standard input."""
    if sys.stdin.isatty():
        return str(click.prompt(name, hide_input=True)).strip()
    if found := next(filter(None, (line.strip("\ufeff \t\r\n") for line in sys.stdin)), None):
        return found
    raise Invalid(f"Standard input has no {name.lower()}.")


def add_run_and_logout(app: click.Group, service: Service) -> None:
    @app.command()
    @click.option("--parent", type=int, hidden=True)
    def run(parent: int | None) -> None:
        """Run the bridge alone. `wakeful serve` does so too."""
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


def add_link_and_allow(app: click.Group, service: Service, find_chat: FindChat, how: str) -> None:
    @app.command()
    @click.argument("name")
    @takes_remove
    def link(name: str, remove: bool) -> None:
        """Print a one-time code, which that person sends to the bot."""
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
    @click.option("--agent", multiple=True, metavar="NAME", help="Only these. May be repeated.")
    @takes_remove
    def allow(chat: str, agent: Sequence[str], remove: bool) -> None:
        """Let the bot work in a group or a channel.

        CHAT: Its id or name.
        """
        room_id, title = setup.ask(find_chat(setup.bot_of(service), chat.strip()))
        if remove:
            setup.disallow(service, room_id)
            return print(f"{room_id} is no longer allowed, and its conversation has ended.")
        names = [name for each in agent or () for name in each.split(",") if name.strip()]
        room = setup.allow(service, room_id, title, names)
        agents = ", ".join(service.agents_offered(room_id)) or "any agent"
        return print(f"Allowed {room_id}, with {agents}. Its conversation is {room.pk}.")
