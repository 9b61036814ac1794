"""The --join option of `user`, `agent` and `team`."""

from typing import Annotated

import typer

from wakeful.accounts.models import Principal
from wakeful.conversations.membership import admit
from wakeful.conversations.models import Conversation

Join = Annotated[
    list[str] | None,
    typer.Option("--join", metavar="CONVERSATION", help="Add it to this one, by name or id."),
]


def join(conversations: list[str] | None, *principals: Principal) -> None:
    for reference in conversations or []:
        admit(Conversation.objects.open().find(reference), *principals)
