from collections.abc import Sequence

import click
from django.db import transaction

from project.management.base import (
    as_command,
    command_group,
    given,
    join,
    lock_to_join,
    print_table,
    remove_after_asking,
    takes_hand_to,
    takes_join,
    takes_yes,
    yes_or_no,
)
from wakeful.accounts import principals
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.models import Person
from wakeful.accounts.principals import find_person
from wakeful.notifications.channels import add_channel, remove_channel

app = command_group("Add, list and remove people.")
Command = as_command(app)

READ_ONLY = "May look, and change nothing."
takes_timezone = click.option("--timezone", help="Such as Europe/Berlin.")


@app.command()
@click.argument("name")
@click.option("--operator", is_flag=True, help="May manage agents.")
@click.option("--read-only", is_flag=True, help=READ_ONLY)
@takes_timezone
@takes_join
def add(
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


@app.command()
@click.argument("name")
@click.option("--operator/--no-operator", default=None, help="May manage agents.")
@click.option("--read-only/--no-read-only", default=None, help=READ_ONLY)
@takes_timezone
@takes_join
@click.option(
    "--notify",
    multiple=True,
    metavar="URL",
    help="Apprise URLs for alerts, in place of any before.",
)
def update(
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


@app.command()
@click.argument("name")
def link(name: str) -> None:
    """Print a link at which a person chooses a new password. It works once, for three days."""
    print(sign_in_link(find_person(name)))


@app.command("list")
def list_() -> None:
    """List the people."""
    rows = Person.objects.active()
    print_table(
        ["NAME", "OPERATOR", "TIMEZONE", "READ-ONLY"],
        ([p.name, yes_or_no(p.is_operator), p.zone_name, yes_or_no(p.read_only)] for p in rows),
    )


@app.command()
@click.argument("name")
@takes_hand_to
@takes_yes
def remove(name: str, hand_to: str | None, yes: bool) -> None:
    """Take a person out of every conversation, ending their timers and keys."""
    remove_after_asking(find_person(name), hand_to, yes)
