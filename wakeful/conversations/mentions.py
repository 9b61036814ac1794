"""Finding @names in text."""

import re
from collections.abc import Iterable, Sequence

from wakeful.accounts.models import Principal, Team
from wakeful.accounts.principals import NAME
from wakeful.conversations.models import Conversation
from wakeful.conversations.rosters import Roster, roster_of
from wakeful.conversations.signals import mentioning
from wakeful.errors import Invalid, about, quote
from wakeful.words import listed

MENTION = re.compile(
    rf"```.*?```|`[^`\n]*`|(?<![\w@/.+-])(?<!:\*\*\*)@({NAME})(?![\w/]|\.\w)", re.DOTALL
)
"""A mention does not count in code, an e-mail address, a URL or a package's scope."""

MOST_NAMES = 200


def names_in(text: str) -> list[str]:
    names = dict.fromkeys(name.lower() for name in MENTION.findall(text) if name)
    return list(names)[:MOST_NAMES]


def announce_mentions(
    asker: Principal, conversation: Conversation, text: str, also: Iterable[str] = ()
) -> None:
    text = " ".join([*(f"@{name}" for name in also), text])
    mentioning.send(Conversation, asker=asker, conversation=conversation, text=text)


def read_mentions(
    conversation_id: str, text: str, also: Sequence[str] = ()
) -> tuple[Roster, list[str]]:
    roster = roster_of(conversation_id, [*also, *names_in(text)])
    return roster, mentions_in(text, also, roster)


def mentions_in(text: str, also: Sequence[str], roster: Roster) -> list[str]:
    """List the members and teams that are named, each of whom must be here to hear it.

    In the text, an @word that is nobody's name is just text.
    """
    names = names_in(text)
    with about("mentions"):
        check_members(also, roster)
    with about("text"):
        # A product's user knows nothing of the workspace's names, and may well use the same.
        if not roster.key and (unknown := [name for name in names if name not in roster]):
            for rows in (Principal.objects.active(), Team.objects.all()):
                check_members(rows.filter(name__in=unknown).values_list("name", flat=True), roster)
        mentions = [name for name in dict.fromkeys([*also, *names]) if name in roster]
        _check_teams_are_whole(mentions, roster)
    return mentions


def check_members(names: Iterable[str], roster: Roster) -> None:
    if absent := [quote(name) for name in names if name not in roster]:
        raise Invalid(
            f"{listed(absent)} can't be mentioned: not a member of this conversation. "
            f"Its members are {listed(roster.names[:30])}."
        )


def check_addressee(task: str, roster: Roster) -> None:
    """An @word that opens a task is meant as a name. Misspelt, it would wake the lead."""
    if not roster.key and (opening := MENTION.match(task)):
        check_members(names_in(opening[0]), roster)


def _check_teams_are_whole(mentions: list[str], roster: Roster) -> None:
    names = roster.teams.keys() & mentions
    for team in Team.objects.filter(name__in=names) if names else ():
        if absent := [agent for agent in team.agents if agent.name not in roster]:
            raise Invalid(f"The team {team} lacks {listed(absent)} in this conversation.")
