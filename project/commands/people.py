"""The commands for people and for keys."""

from collections.abc import Sequence

import click
from django.db import transaction

from project.commands.base import (
    command_group,
    given,
    join,
    lock_to_join,
    print_table,
    remove_after_asking,
    takes_hand_to,
    takes_join,
    takes_json,
    takes_yes,
)
from wakeful.accounts import keys, principals
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.models import Key, Person
from wakeful.accounts.principals import find_person, find_principal
from wakeful.notifications.channels import add_channel, remove_channel

user_commands = command_group("Add, list and remove people.")

READ_ONLY = "Let the person view but not change anything."
takes_timezone = click.option("--timezone", help="A time zone, such as Europe/Berlin.")


@user_commands.command("add")
@click.argument("name")
@click.option("--operator", is_flag=True, help="Make the person an operator (an administrator).")
@click.option("--read-only", is_flag=True, help=READ_ONLY)
@takes_timezone
@takes_join
def add_user(
    name: str, operator: bool, read_only: bool, timezone: str | None, conversations: Sequence[str]
) -> None:
    """Add a person, and print the link at which they choose a password."""
    with transaction.atomic():
        joining = lock_to_join(conversations)
        person = principals.add_person(
            given(name=name, operator=operator, read_only=read_only, timezone=timezone)
        )
        join(joining, person)
    print(f"Added {person.name}, who chooses a password at {sign_in_link(person)}")


@user_commands.command("update")
@click.argument("name")
@click.option(
    "--operator/--no-operator", default=None, help="Make the person an operator (an administrator)."
)
@click.option("--read-only/--no-read-only", default=None, help=READ_ONLY)
@takes_timezone
@takes_join
@click.option(
    "--notify",
    multiple=True,
    metavar="URL",
    help="An Apprise URL for the person's alerts. Repeatable; replaces earlier URLs.",
)
def update_user(
    name: str,
    operator: bool | None,
    read_only: bool | None,
    timezone: str | None,
    conversations: Sequence[str],
    notify: Sequence[str],
) -> None:
    """Change a person. --notify '' turns their notifications off."""
    person = find_person(name)
    with transaction.atomic():
        joining = lock_to_join(conversations)
        principals.update_person(
            person, given(operator=operator, read_only=read_only, timezone=timezone)
        )
        join(joining, person)
        for channel in person.channels.exclude(url__in=notify) if notify else ():
            remove_channel(channel)
        for url in filter(None, notify or []):
            add_channel({"person": person.name, "url": url})
    print(f"Changed {person.name}.")


@user_commands.command("link")
@click.argument("name")
def link_user(name: str) -> None:
    """Print a link at which a person chooses a new password. It works once, for three days."""
    print(sign_in_link(find_person(name)))


@user_commands.command("list")
@takes_json
def list_users(as_json: bool) -> None:
    """List the people."""
    rows = Person.objects.active()
    print_table(
        ["NAME", "OPERATOR", "TIMEZONE", "READ-ONLY"],
        ([p.name, p.is_operator, p.zone_name, p.read_only] for p in rows),
        as_json,
    )


@user_commands.command("remove")
@click.argument("name")
@takes_hand_to
@takes_yes
def remove_user(name: str, hand_to: str | None, yes: bool) -> None:
    """Remove a person from every conversation, cancel their timers, and revoke their keys."""
    remove_after_asking(find_person(name), hand_to, yes)


key_commands = command_group("Create, list and revoke bearer keys.")


@key_commands.command("create")
@click.argument("name")
@click.option("--read-only", is_flag=True, help="Create a key that can only read.")
def create_key(name: str, read_only: bool) -> None:
    """Print a new key for a person or an agent. It can't be shown again."""
    print(keys.create_key(find_principal(name), read_only))


@key_commands.command("list")
@click.argument("name", required=False)
@takes_json
def list_keys(as_json: bool, name: str | None) -> None:
    """List the active keys, showing only their first characters."""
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
                key.read_only or key.principal.read_only,
            ]
            for key in found
        ),
        as_json,
    )


@key_commands.command("revoke")
@click.argument("key")
def revoke_key(key: str) -> None:
    """Revoke a key, given whole or as `key list` shows it."""
    found = keys.find_key(key)
    keys.revoke_key(found)
    print(f"Revoked {found.prefix}, a key of {found.principal.name}.")
