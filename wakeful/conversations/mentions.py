"""Finding @names in text."""

import re
from collections.abc import Iterable

from wakeful.accounts.models import Principal
from wakeful.accounts.principals import NAME
from wakeful.conversations.rosters import Roster
from wakeful.errors import Invalid, quote
from wakeful.timing.words import listed

MENTION = re.compile(rf"```.*?```|`[^`\n]*`|(?<![\w@/.+-])@({NAME})(?![\w/]|\.\w)", re.DOTALL)
"""Not in code, an e-mail address, a URL or a package's scope."""
MOST_NAMES = 200


def names_in(text: str) -> list[str]:
    names = dict.fromkeys(name.lower() for name in MENTION.findall(text) if name)
    return list(names)[:MOST_NAMES]


def members_mentioned(text: str, roster: Roster) -> list[str]:
    """The members that a text names. It may not name someone who isn't here to hear it.

    An @word that is nobody's name is just text.
    """
    names = names_in(text)
    absent = Principal.objects.active().filter(name__in=[n for n in names if n not in roster])
    check_members(absent.values_list("name", flat=True), roster)
    return [name for name in names if name in roster]


def check_members(names: Iterable[str], roster: Roster) -> None:
    if absent := [quote(name) for name in names if name not in roster]:
        raise Invalid(
            f"{listed(absent)} can't be mentioned: not a member of this conversation. "
            f"Its members are {listed(roster.names[:30])}."
        )
