"""The commands for the outside services: alert channels, event sources and checks."""

import shlex
from collections.abc import Sequence

import click

from project.commands.base import command_group, given, print_table, takes_json
from wakeful.events import sources
from wakeful.events.models import Source
from wakeful.notifications import channels
from wakeful.notifications.models import Channel
from wakeful.wakeups.models import Precheck
from wakeful.wakeups.models.options import find_check
from wakeful.wakeups.operations import checks
from wakeful.words import listed, masked

channel_commands = command_group("Add, test, list and remove the places that alerts go to.")


@channel_commands.command("add")
@click.argument("url")
@click.option(
    "--in",
    "conversation",
    metavar="CONVERSATION",
    help="Send this conversation's alerts to the channel.",
)
@click.option("--person", metavar="NAME", help="Send this person's alerts to the channel.")
def add_channel(url: str, conversation: str | None, person: str | None) -> None:
    """Add a channel, for a conversation or for a person.

    URL: An Apprise URL, such as ntfy://TOPIC.
    """
    channel = channels.add_channel(given(**locals()))
    print(f"Added channel {channel.pk}, {channel}. Try it with: wakeful channel test {channel.pk}")


@channel_commands.command("test")
@click.argument("id")
def test_channel(id: str) -> None:
    """Send a test message to a channel."""
    print(f"Sent a test by {channels.try_channel(channels.find_channel(id))}.")


@channel_commands.command("list")
@takes_json
def list_channels(as_json: bool) -> None:
    """List the channels, and whether each works."""
    rows = Channel.objects.select_related("person", "conversation")
    print_table(
        ["ID", "FOR", "SERVICE", "STATE"],
        (
            [each.pk, str(each.person or each.conversation), each.service, each.state]
            for each in rows
        ),
        as_json,
    )


@channel_commands.command("remove")
@click.argument("id")
def remove_channel(id: str) -> None:
    """Remove a channel."""
    channels.remove_channel(channel := channels.find_channel(id))
    print(f"Removed {channel}.")


source_commands = command_group("Add, change, list and remove the services that send events.")

takes_join = click.option(
    "--join", multiple=True, metavar="CONVERSATION", help="Send its events here. Repeatable."
)


@source_commands.command("add")
@click.argument("name")
@click.option(
    "--kind", required=True, metavar="|".join(Source.Kind.values), help="The webhooks' format."
)
@takes_join
@click.option("--secret", help="The webhook secret, if the sending service chooses it.")
def add_source(name: str, kind: str, join: Sequence[str], secret: str | None) -> None:
    """Add a source of events. Only the conversations given with --join receive them."""
    source, url = sources.add_source(given(**locals()))
    names = source.name if source.kind == Source.Kind.PLAIN else f"{source}.TYPE"
    print(f"Added the source {source}. Its events are called {names}. {_heard_in(source)}")
    print(f"Its address, shown this once: {url}")
    if source.secret:
        print(f"Its secret: {source.secret}")


@source_commands.command("update")
@click.argument("name")
@takes_join
@click.option(
    "--leave", multiple=True, metavar="CONVERSATION", help="Stop its events here. Repeatable."
)
def update_source(name: str, join: Sequence[str], leave: Sequence[str]) -> None:
    """Change which conversations receive a source's events."""
    print(
        _heard_in(sources.update_source(sources.find_source(name), given(join=join, leave=leave)))
    )


@source_commands.command("list")
@takes_json
def list_sources(as_json: bool) -> None:
    """List the sources."""
    print_table(
        ["NAME", "KIND", "CONVERSATIONS"],
        ([each.name, each.kind, _names(each)] for each in Source.objects.all()),
        as_json,
    )


@source_commands.command("remove")
@click.argument("name")
def remove_source(name: str) -> None:
    """Remove a source and disable its URL. Wake-ups that wait for its events are kept."""
    (source := sources.find_source(name)).delete()
    print(f"Removed {source}.")


def _heard_in(source: Source) -> str:
    if names := _names(source):
        return f"It is heard in {listed(names)}."
    return f"It is heard nowhere until: wakeful source update {source} --join CONVERSATION"


def _names(source: Source) -> list[str]:
    return [each.name for each in source.conversations.open()]


precheck_commands = command_group(
    "Add, list and remove checks: cheap tests that decide whether to wake an agent."
)


@precheck_commands.command("add")
@click.argument("name")
@click.option("--command", help="The command to run. Exit status 0 passes, and 1 doesn't.")
@click.option("--url", help="The URL to GET. 2xx passes; 404, 410 and 412 don't.")
@click.option(
    "--wake-on",
    default="pass",
    show_default=True,
    metavar="pass|change",
    help="Wake the agent when the check passes, or when its output changes.",
)
def add_precheck(name: str, command: str | None, url: str | None, wake_on: str) -> None:
    """Add a check, which decides at each due time whether the agent is woken."""
    print(f"Added the check {checks.add_check(given(**locals()), on_host=True)}.")


@precheck_commands.command("list")
@takes_json
def list_prechecks(as_json: bool) -> None:
    """List the checks."""
    print_table(
        ["NAME", "WAKE ON", "TEST"],
        (
            [c.name, c.wake_on, masked(c.url) or shlex.join(c.command)]
            for c in Precheck.objects.all()
        ),
        as_json,
    )


@precheck_commands.command("remove")
@click.argument("name")
def remove_precheck(name: str) -> None:
    """Remove a check that no wake-up uses."""
    checks.remove_check(find_check(name))
    print(f"Removed {name}.")
