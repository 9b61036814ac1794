"""Who is in a conversation, and so who answers. One query serves a whole batch."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wakeful.conversations.models import Member


class Seat(NamedTuple):
    id: int
    name: str
    is_agent: bool
    autonomy: bool | None


@dataclass
class Roster:
    lead_id: int | None = None
    by_name: dict[str, Seat] = field(default_factory=dict)
    by_id: dict[int, Seat] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.by_name

    @property
    def names(self) -> list[str]:
        return sorted(self.by_name)

    def seats_of(self, principal_id: int | None) -> list[Seat]:
        """Its seat, or none if it is not a member."""
        return [self.by_id[principal_id]] if principal_id in self.by_id else []

    def agents(self, mentions: Iterable[str]) -> list[Seat]:
        return [seat for name in mentions if (seat := self.by_name.get(name)) and seat.is_agent]

    def responders(self, mentions: list[str]) -> list[Seat]:
        """Who answers a person: the agents mentioned, or with no mention the lead."""
        if mentions:
            return self.agents(mentions)
        return self.seats_of(self.lead_id)


def rosters_of(conversation_ids: Iterable[str]) -> dict[str, Roster]:
    rosters: dict[str, Roster] = defaultdict(Roster)
    rows = Member.objects.filter(conversation__in=set(conversation_ids)).values_list(
        *("conversation", "conversation__lead", "principal", "principal__name"),
        *("principal__is_agent", "principal__agent__autonomy"),
    )
    for conversation_id, lead_id, *values in rows:
        roster, seat = rosters[conversation_id], Seat(*values)
        roster.lead_id = lead_id
        roster.by_name[seat.name] = roster.by_id[seat.id] = seat
    return rosters


def roster_of(conversation_id: str) -> Roster:
    return rosters_of([conversation_id])[conversation_id]
