"""Rosters: who is in a conversation, and who answers there. They are loaded in batches."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from wakeful.accounts.models import Agent, Team
from wakeful.accounts.queries import agents_by_id
from wakeful.conversations.models import Conversation
from wakeful.conversations.queries import last_costs, members_of

RUNS_LOOKED_AT = 20


class Participant(NamedTuple):
    """A member of a conversation, with the columns that firing needs."""

    id: int
    name: str
    is_agent: bool
    autonomy: bool | None
    budget: float | None
    users_budget: float | None
    runner: str | None
    is_down: bool
    team: str = ""
    """Set when the agent is woken as part of this team."""
    coordinates: bool = False


@dataclass
class Roster:
    loaded: dict[int, Agent] = field(default_factory=dict)
    costs: dict[int, list[float]] = field(default_factory=dict)
    """`loaded` and `costs` are caches by agent, which the rosters of one batch share."""
    lead_id: int | None = None
    key: str | None = None
    directory: str | None = None
    by_name: dict[str, Participant] = field(default_factory=dict)
    by_id: dict[int, Participant] = field(default_factory=dict)
    teams: dict[str, list[Participant]] = field(default_factory=dict)
    """The teams whose coordinator is a member, each with its agents that are members."""

    def __contains__(self, name: str) -> bool:
        return name in self.by_name or name in self.teams

    @property
    def names(self) -> list[str]:
        return sorted([*self.by_name, *self.teams])

    def with_id(self, principal_id: int | None) -> list[Participant]:
        """Return the member with this id as a list of one, or an empty list."""
        return [self.by_id[principal_id]] if principal_id in self.by_id else []

    def agents(self, mentions: Iterable[str]) -> list[Participant]:
        """List each mentioned agent once, in its highest role: coordinator, team member or none."""
        participants: list[Participant] = []
        for name in mentions:
            participants += (
                [self.by_name[name]] if name in self.by_name else self.teams.get(name, [])
            )
        participants.sort(key=lambda participant: (participant.coordinates, bool(participant.team)))
        by_id = {each.id: each for each in participants if each.is_agent}
        return list(by_id.values())

    def responders(self, mentions: list[str]) -> list[Participant]:
        """Return the agents that answer a person: those mentioned, or else the lead."""
        if mentions:
            return self.agents(mentions)
        return self.with_id(self.lead_id)

    def load(self, participants: Sequence[Participant]) -> list[Agent]:
        """Return the full rows of these agents, from the cache if possible."""
        missing = [each.id for each in participants if each.id not in self.loaded]
        if missing:
            self.loaded |= agents_by_id(missing)
        return [self.loaded[participant.id] for participant in participants]

    def recent_costs(self, agent_id: int) -> list[float]:
        """Return the costs that the agent's latest runs reported."""
        if agent_id not in self.costs:
            rows = last_costs(agent_id, limit=RUNS_LOOKED_AT)
            self.costs[agent_id] = [cost for (cost,) in rows if cost is not None]
        return self.costs[agent_id]

    def add_team(self, team: Team) -> None:
        coordinator = self.by_id.get(team.coordinator_id)
        if self.key or not coordinator:
            return
        members = [self.by_id[each.pk] for each in team.members.all() if each.pk in self.by_id]
        participants = [*members, coordinator._replace(coordinates=True)]
        self.teams[team.name] = [each._replace(team=team.name) for each in participants]


def rosters_of(conversation_ids: Iterable[str], mentions: Iterable[str]) -> dict[str, Roster]:
    """Load each conversation's members. Teams are loaded only if `mentions` names them."""
    rosters: dict[str, Roster] = defaultdict(partial(Roster, {}, {}))
    if not (ids := set(conversation_ids)):
        return rosters
    for conversation_id, lead_id, key, directory, *values in members_of(ids):
        roster, participant = rosters[conversation_id], Participant(*values)
        roster.lead_id, roster.key, roster.directory = lead_id, key, directory
        roster.by_name[participant.name] = roster.by_id[participant.id] = participant
    if others := set(mentions).difference(*(roster.by_name for roster in rosters.values())):
        for team in Team.objects.filter(name__in=others).prefetch_related("members"):
            for roster in rosters.values():
                roster.add_team(team)
    return rosters


def rosters_in(
    conversations: Collection[Conversation], mentions: Iterable[str]
) -> dict[str, Roster]:
    """Load these conversations' rosters. An agent's keyed ones share members, so one is read."""
    samples = {each.lead_id: each.id for each in conversations if each.key}
    others = [each.id for each in conversations if not each.key]
    rosters = rosters_of([*others, *samples.values()], mentions)
    for each in conversations:
        if each.key:
            rosters[each.id] = replace(rosters[samples[each.lead_id]], key=each.key)
    return rosters


def roster_of(conversation_id: str, mentions: Iterable[str] = ()) -> Roster:
    return rosters_of([conversation_id], mentions)[conversation_id]
