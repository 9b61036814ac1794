from collections.abc import Sequence

import click

from project.management.base import as_command, command_group, given, print_table
from wakeful.events import sources
from wakeful.events.models import Source
from wakeful.words import listed

app = command_group("Add, change, list and remove the services that send events.")
Command = as_command(app)

takes_join = click.option("--join", multiple=True, metavar="CONVERSATION")


@app.command()
@click.argument("name")
@click.option("--kind", required=True, metavar="|".join(Source.Kind.values))
@takes_join
@click.option("--secret", help="If its sender chooses the secret.")
def add(name: str, kind: str, join: Sequence[str], secret: str | None) -> None:
    """Add a source. Only the conversations that it joins hear its events."""
    source, url = sources.add_source(given(**locals()))
    names = source.name if source.kind == Source.Kind.PLAIN else f"{source}.TYPE"
    print(f"Added the source {source}. Its events are called {names}. {_heard_in(source)}")
    print(f"Its address, shown this once: {url}")
    if source.secret:
        print(f"Its secret: {source.secret}")


@app.command()
@click.argument("name")
@takes_join
@click.option("--leave", multiple=True, metavar="CONVERSATION")
def update(name: str, join: Sequence[str], leave: Sequence[str]) -> None:
    """Change which conversations hear it."""
    print(
        _heard_in(sources.update_source(sources.find_source(name), given(join=join, leave=leave)))
    )


@app.command("list")
def list_() -> None:
    """List the sources."""
    print_table(
        ["NAME", "KIND", "CONVERSATIONS"],
        ([each.name, each.kind, ", ".join(_names(each))] for each in Source.objects.all()),
    )


@app.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a source. Its address stops working, and what waits for its events stays."""
    (source := sources.find_source(name)).delete()
    print(f"Removed {source}.")


def _heard_in(source: Source) -> str:
    if names := _names(source):
        return f"It is heard in {listed(names)}."
    return f"It is heard nowhere until: wakeful source update {source} --join CONVERSATION"


def _names(source: Source) -> list[str]:
    return [each.name for each in source.conversations.open()]
