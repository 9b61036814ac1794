"""The --join option of `user`, `agent` and `team`."""

from collections.abc import Sequence

import click

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.members.membership import admit

takes_join = click.option(
    "--join",
    "conversations",
    multiple=True,
    metavar="CONVERSATION",
    help="Add it to this one, by name or id.",
)


def lock_to_join(references: Sequence[str]) -> list[Conversation]:
    """Call this first in a transaction: conversations are locked before anything else is."""
    ids = [Conversation.objects.open().find(reference).pk for reference in references]
    return Conversation.objects.filter(pk__in=ids).lock_all()


def join(conversations: list[Conversation], *principals: Principal) -> None:
    for conversation in conversations:
        admit(conversation, *principals)
