"""Teams. Whoever changes them is an operator, or on the host."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from wakeful.accounts.models import Team
from wakeful.accounts.principals import NewName, claiming, find_agent
from wakeful.api.inputs import Data, Input, Name, Several, Values
from wakeful.conversations.models import Conversation
from wakeful.errors import Invalid, about
from wakeful.wakeups.operations import departures
from wakeful.wakeups.operations.holds import recheck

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


def update_team(team: Team, data: Data) -> Team:
    changes = TeamChanges.read(data)
    with _followed_by_wakeups(team):
        return _save(team, {"members": [member.name for member in team.members.all()]} | changes)


def remove_team(team: Team) -> None:
    with _followed_by_wakeups(team):
        team.delete()


@contextmanager
def _followed_by_wakeups(team: Team) -> Iterator[None]:
    """A team is in the conversations that its coordinator is in, so a change can take it out."""
    with transaction.atomic():
        conversations = Conversation.objects.open().filter(members=team.coordinator_id).lock_all()
        wakeups = departures.lock_unfinished(conversations)
        yield
        departures.pause_those_mentioning(wakeups, [team.name])
        recheck(wakeups)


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
