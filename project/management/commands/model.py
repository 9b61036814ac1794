from typing import Annotated

import typer

from project.management.base import as_command, command_group, given, print_table
from wakeful.accounts import aliases
from wakeful.accounts.models import ModelAlias
from wakeful.words import masked

app = command_group("Add, change, list and remove model aliases.")
Command = as_command(app)

Url = Annotated[str | None, typer.Option(metavar="URL", help="Such as http://HOST:PORT/v1.")]
Model = Annotated[str | None, typer.Option(help="Its name at that endpoint.")]
Variable = Annotated[
    str | None, typer.Option(metavar="VARIABLE", help="Holds its key; also read from .env.")
]
Price = Annotated[float | None, typer.Option(help="USD a million tokens.")]


@app.command()
def add(
    name: str,
    endpoint: Url = None,
    model: Model = None,
    key_variable: Variable = None,
    input_price: Price = None,
    output_price: Price = None,
) -> None:
    """Name a model at an OpenAI-compatible endpoint. One called `default` is the workspace's."""
    alias = aliases.add_alias(given(**locals()))
    print(f"Added {alias}. Make an agent of it with: wakeful agent add NAME --model {alias}")


@app.command()
def update(
    name: str,
    endpoint: Url = None,
    model: Model = None,
    key_variable: Variable = None,
    input_price: Price = None,
    output_price: Price = None,
) -> None:
    """Change an alias. What is left out stays as it is."""
    changes = given(**locals())
    print(f"Changed {aliases.update_alias(aliases.find_alias(changes.pop('name')), changes)}.")


@app.command("list")
def list_() -> None:
    """List the aliases."""
    print_table(
        ["NAME", "MODEL", "ENDPOINT", "KEY VARIABLE"],
        ([a.name, a.model, masked(a.endpoint), a.key_variable] for a in ModelAlias.objects.all()),
    )


@app.command()
def remove(name: str) -> None:
    """Remove an alias that no agent runs on."""
    aliases.remove_alias(aliases.find_alias(name))
    print(f"Removed {name}.")
