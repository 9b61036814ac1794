from typing import Any

import click

from project.management.base import as_command, command_group, given, print_table
from wakeful.accounts import aliases
from wakeful.accounts.models import ModelAlias
from wakeful.words import masked

app = command_group("Add, change, list and remove model aliases.")
Command = as_command(app)

FIELDS = [
    click.Option(["--endpoint"], metavar="URL", help="Such as http://HOST:PORT/v1."),
    click.Option(["--model"], help="Its name at that endpoint."),
    click.Option(
        ["--key-variable"], metavar="VARIABLE", help="Holds its key; also read from .env."
    ),
    click.Option(["--input-price"], type=float, help="USD a million tokens."),
    click.Option(["--output-price"], type=float, help="USD a million tokens."),
]


@app.command(params=[click.Argument(["name"]), *FIELDS])
def add(**fields: Any) -> None:
    """Name a model at an OpenAI-compatible endpoint. One called `default` is the workspace's."""
    alias = aliases.add_alias(given(**fields))
    print(f"Added {alias}. Make an agent of it with: wakeful agent add NAME --model {alias}")


@app.command(params=[click.Argument(["name"]), *FIELDS])
def update(name: str, **fields: Any) -> None:
    """Change an alias. What is left out stays as it is."""
    print(f"Changed {aliases.update_alias(aliases.find_alias(name), given(**fields))}.")


@app.command("list")
def list_() -> None:
    """List the aliases."""
    print_table(
        ["NAME", "MODEL", "ENDPOINT", "KEY VARIABLE"],
        ([a.name, a.model, masked(a.endpoint), a.key_variable] for a in ModelAlias.objects.all()),
    )


@app.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an alias that no agent runs on."""
    aliases.remove_alias(aliases.find_alias(name))
    print(f"Removed {name}.")
