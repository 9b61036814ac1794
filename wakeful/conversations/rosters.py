"""Who is in a conversation, and so who answers. The same queries serve a whole batch."""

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


class Seat(NamedTuple):
    id: int
    name: str
    is_agent: bool
    autonomy: bool | None
    budget: float | None
    runner: str | None
    team: str = ""
    """Set when the agent is woken as part of this team."""
    coordinates: bool = False


@dataclass
class Roster:
    loaded: dict[int, Agent] = field(default_factory=dict)
    costs: dict[int, list[float]] = field(default_factory=dict)
    """These two are by agent, and shared by the rosters of one batch."""
    lead_id: int | None = None
    key: str | None = None
    by_name: dict[str, Seat] = field(default_factory=dict)
    by_id: dict[int, Seat] = field(default_factory=dict)
    teams: dict[str, list[Seat]] = field(default_factory=dict)
    """The teams whose coordinator is a member, each with its agents that are members."""

    def __contains__(self, name: str) -> bool:
        return name in self.by_name or name in self.teams

    @property
    def names(self) -> list[str]:
        return sorted([*self.by_name, *self.teams])

    def seats_of(self, principal_id: int | None) -> list[Seat]:
        """The principal's seat as a list, which is empty if it is not a member."""
        return [self.by_id[principal_id]] if principal_id in self.by_id else []

    def agents(self, mentions: Iterable[str]) -> list[Seat]:
        """List each agent once; a coordinator outranks a team member."""
        seats: list[Seat] = []
        for name in mentions:
            seats += [self.by_name[name]] if name in self.by_name else self.teams.get(name, [])
        seats.sort(key=lambda seat: (seat.coordinates, bool(seat.team)))
        return list({seat.id: seat for seat in seats if seat.is_agent}.values())

    def responders(self, mentions: list[str]) -> list[Seat]:
        """Who answers a person: the agents mentioned, or with no mention the lead."""
        if mentions:
            return self.agents(mentions)
        return self.seats_of(self.lead_id)

    def load(self, seats: Sequence[Seat]) -> list[Agent]:
        """All that there is to know of these agents."""
        if missing := [seat.id for seat in seats if seat.id not in self.loaded]:
            self.loaded |= agents_by_id(missing)
        return [self.loaded[seat.id] for seat in seats]

    def recent_costs(self, agent_id: int) -> list[float]:
        """Those that its last runs reported."""
        if agent_id not in self.costs:
            rows = last_costs(agent_id, limit=RUNS_LOOKED_AT)
            self.costs[agent_id] = [cost for (cost,) in rows if cost is not None]
        return self.costs[agent_id]

    def seat_team(self, team: Team) -> None:
        if not self.key and (coordinator := self.by_id.get(team.coordinator_id)):
            members = [seat for each in team.members.all() for seat in self.seats_of(each.pk)]
            seats = [*members, coordinator._replace(coordinates=True)]
            self.teams[team.name] = [seat._replace(team=team.name) for seat in seats]


def rosters_of(conversation_ids: Iterable[str], mentions: Iterable[str]) -> dict[str, Roster]:
    """Teams are loaded only if `mentions` names them."""
    rosters: dict[str, Roster] = defaultdict(partial(Roster, {}, {}))
    if not (ids := set(conversation_ids)):
        return rosters
    for conversation_id, lead_id, key, *values in members_of(ids):
        roster, seat = rosters[conversation_id], Seat(*values)
        roster.lead_id, roster.key = lead_id, key
        roster.by_name[seat.name] = roster.by_id[seat.id] = seat
    if others := set(mentions).difference(*(roster.by_name for roster in rosters.values())):
        for team in Team.objects.filter(name__in=others).prefetch_related("members"):
            for roster in rosters.values():
                roster.seat_team(team)
    return rosters


def rosters_in(
    conversations: Collection[Conversation], mentions: Iterable[str]
) -> dict[str, Roster]:
    """An agent's keyed conversations have the same members, so one is asked for them all."""
    samples = {each.lead_id: each.id for each in conversations if each.key}
    others = [each.id for each in conversations if not each.key]
    rosters = rosters_of([*others, *samples.values()], mentions)
    for each in conversations:
        if each.key:
            rosters[each.id] = replace(rosters[samples[each.lead_id]], key=each.key)
    return rosters


def roster_of(conversation_id: str, mentions: Iterable[str] = ()) -> Roster:
    return rosters_of([conversation_id], mentions)[conversation_id]
