"""Teams. Whoever changes them is an operator, or on the host."""

from django.db import transaction

from wakeful.accounts.models import Agent, Principal, Team
from wakeful.accounts.principals import NewName, claiming, find_agent, find_principal
from wakeful.accounts.signals import agent_changed
from wakeful.api.inputs import Data, Input, Name, Several, Values, tidy_name
from wakeful.errors import Invalid, NotFound, about, quote

MOST_MEMBERS = 20


class TeamChanges(Input):
    coordinator = Name(required=False, help_text="Answers last, with the members' replies.")
    members = Several(child=Name(), required=False, max_length=MOST_MEMBERS)


class TeamInput(TeamChanges):
    name = NewName()
    coordinator = Name(help_text="Answers last, with the members' replies.")
    members = Several(child=Name(), max_length=MOST_MEMBERS)


def add_team(data: Data) -> Team:
    values = TeamInput.read(data)
    with claiming(values["name"]):
        return _save(Team(name=values["name"]), values)


@transaction.atomic
def update_team(team: Team, data: Data) -> Team:
    members = [member.name for member in team.members.all()]
    _save(team, {"members": members} | TeamChanges.read(data))
    agent_changed.send(Agent, agent=team.coordinator)  # Its wake-ups have other responders now.
    return team


@transaction.atomic
def remove_team(team: Team) -> None:
    team.delete()
    agent_changed.send(Agent, agent=team.coordinator)


def find_team(name: str) -> Team:
    if team := Team.objects.filter(name=tidy_name(name)).first():
        return team
    raise NotFound(f"There is no team called {quote(name)}.")


def principals_called(name: str) -> list[Principal]:
    """One person or agent, or all the agents of a team."""
    team = Team.objects.filter(name=tidy_name(name)).first()
    return list(team.agents) if team else [find_principal(name)]


def _save(team: Team, values: Values) -> Team:
    if "coordinator" in values:
        with about("coordinator"):
            team.coordinator = find_agent(values["coordinator"])
    with about("members"):
        members = {find_agent(name) for name in values["members"]} - {team.coordinator}
        if not members:
            raise Invalid("A team has at least one member besides its coordinator.")
    team.save()
    team.members.set(members)
    return team
