import click

from project.management.base import as_command, command_group, print_table, yes_or_no
from wakeful.accounts import keys
from wakeful.accounts.models import Key
from wakeful.accounts.principals import find_principal

app = command_group("Create, list and revoke bearer keys.")
Command = as_command(app)


@app.command()
@click.argument("name")
@click.option("--read-only", is_flag=True, help="It changes nothing.")
def create(name: str, read_only: bool) -> None:
    """Print a new key for a person or an agent. It can't be shown again."""
    print(keys.create_key(find_principal(name), read_only))


@app.command("list")
@click.argument("name", required=False)
def list_(name: str | None) -> None:
    """List the keys that work, by their first characters."""
    found = Key.objects.usable().select_related("principal")
    if name:
        found = found.filter(principal=find_principal(name))
    print_table(
        ["KEY", "PRINCIPAL", "CREATED", "READ-ONLY"],
        (
            [
                key.prefix,
                key.principal.name,
                f"{key.created_at:%Y-%m-%d %H:%M}Z",
                yes_or_no(key.read_only or key.principal.read_only),
            ]
            for key in found
        ),
    )


@app.command()
@click.argument("key")
def revoke(key: str) -> None:
    """Revoke a key, given whole or as `key list` shows it."""
    found = keys.find_key(key)
    keys.revoke_key(found)
    print(f"Revoked {found.prefix}, a key of {found.principal.name}.")
