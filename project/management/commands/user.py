from typing import Annotated

import typer
from django.db import transaction

from project.management.base import Yes, as_command, command_group, given, print_table, yes_or_no
from project.management.joining import Join, join, lock_to_join
from project.management.removing import HandTo, remove_after_asking
from wakeful.accounts import people
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.models import Person
from wakeful.accounts.principals import find_person
from wakeful.notifications.channels import add_channel, remove_channel

app = command_group("Add, list and remove people.")
Command = as_command(app)

READ_ONLY = "May look, and change nothing."
Timezone = Annotated[str | None, typer.Option(help="Such as Europe/Berlin.")]


@app.command()
def add(
    name: str,
    operator: Annotated[bool, typer.Option("--operator", help="May manage agents.")] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help=READ_ONLY)] = False,
    timezone: Timezone = None,
    conversations: Join = None,
) -> None:
    """Add a person, and print the link at which they choose a password."""
    with transaction.atomic():
        joining = lock_to_join(conversations)
        person = people.add_person(
            given(name=name, operator=operator, read_only=read_only, timezone=timezone)
        )
        join(joining, person)
    print(f"Added {person.name}, who chooses a password at {sign_in_link(person)}")


@app.command()
def update(
    name: str,
    operator: Annotated[bool | None, typer.Option(help="May manage agents.")] = None,
    read_only: Annotated[bool | None, typer.Option(help=READ_ONLY)] = None,
    timezone: Timezone = None,
    conversations: Join = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Apprise URLs for alerts, in place of any before."),
    ] = None,
) -> None:
    """Change a person. --notify '' turns their notifications off."""
    person = find_person(name)
    with transaction.atomic():
        joining = lock_to_join(conversations)
        people.update_person(
            person, given(operator=operator, read_only=read_only, timezone=timezone)
        )
        join(joining, person)
        for channel in person.channels.exclude(url__in=notify) if notify else ():
            remove_channel(channel)
        for url in filter(None, notify or []):
            add_channel({"person": person.name, "url": url})
    print(f"Changed {person.name}.")


@app.command()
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
def remove(name: str, hand_to: HandTo = None, yes: Yes = False) -> None:
    """Take a person out of every conversation, ending their timers and keys."""
    remove_after_asking(find_person(name), hand_to, yes)
