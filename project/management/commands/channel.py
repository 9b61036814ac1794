import click

from project.management.base import as_command, command_group, given, print_table
from wakeful.notifications import channels
from wakeful.notifications.models import Channel

app = command_group("Add, test, list and remove the places that alerts go to.")
Command = as_command(app)


@app.command()
@click.argument("url")
@click.option("--in", "conversation", metavar="CONVERSATION", help="For all of its alerts.")
@click.option("--person", metavar="NAME", help="For their own.")
def add(url: str, conversation: str | None, person: str | None) -> None:
    """Add a channel, for a conversation or for a person.

    URL: An Apprise URL, such as ntfy://TOPIC.
    """
    channel = channels.add_channel(given(**locals()))
    print(f"Added channel {channel.pk}, {channel}. Try it with: wakeful channel test {channel.pk}")


@app.command()
@click.argument("id")
def test(id: str) -> None:
    """Send a test message."""
    print(f"Sent a test by {channels.try_channel(channels.find_channel(id))}.")


@app.command("list")
def list_() -> None:
    """List the channels, and whether each works."""
    rows = Channel.objects.select_related("person", "conversation")
    print_table(
        ["ID", "FOR", "SERVICE", "STATE"],
        ([each.pk, each.person or each.conversation, each.service, each.state] for each in rows),
    )


@app.command()
@click.argument("id")
def remove(id: str) -> None:
    """Remove a channel."""
    channels.remove_channel(channel := channels.find_channel(id))
    print(f"Removed {channel}.")
