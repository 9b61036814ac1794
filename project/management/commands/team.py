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
    takes_join,
)
from wakeful.accounts.models import Team
from wakeful.accounts.principals import find_agent, find_team
from wakeful.members import agents

app = command_group("Add, change, list and remove teams.")
Command = as_command(app)

takes_coordinator = click.option("--coordinator", metavar="AGENT", help="Answers last.")
takes_members = click.option(
    "--members", "--member", multiple=True, metavar="AGENTS", help="With commas, or repeated."
)


@app.command()
@click.argument("name")
@takes_coordinator
@takes_members
@takes_join
def add(
    name: str, coordinator: str | None, members: Sequence[str], conversations: Sequence[str]
) -> None:
    """Add a team. When it is mentioned its members answer, and then its coordinator."""
    with transaction.atomic():
        joining = lock_to_join(conversations)
        team = agents.add_team(given(name=name, coordinator=coordinator, members=_joined(members)))
        join(joining, *team.agents)
    print(f"Added the team {team}.")


@app.command()
@click.argument("name")
@takes_coordinator
@takes_members
@takes_join
def update(
    name: str, coordinator: str | None, members: Sequence[str], conversations: Sequence[str]
) -> None:
    """Change a team. --members replaces them all."""
    changes = given(coordinator=coordinator, members=_joined(members))
    with transaction.atomic():
        joining = lock_to_join(conversations)
        # A new coordinator joins first, or the wake-ups there would lose the team and pause.
        join(joining, *([find_agent(coordinator)] if coordinator else []))
        team = agents.update_team(find_team(name), changes)
        join(joining, *team.agents)
    print(f"Changed {team}.")


@app.command("list")
def list_() -> None:
    """List the teams."""
    print_table(
        ["NAME", "COORDINATOR", "MEMBERS"],
        ([t.name, t.coordinator, ", ".join(map(str, t.members.all()))] for t in Team.objects.all()),
    )


@app.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a team, keeping its agents."""
    agents.remove_team(find_team(name))
    print(f"Removed {name}.")


def _joined(members: Sequence[str]) -> str | None:
    return ",".join(members) if members else None
