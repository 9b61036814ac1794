"""The fast path of posting: the reads and writes that every firing and every reply makes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet

from wakeful.conversations.models import Discussion, Execution, Member, Message
from wakeful.db import bulk
from wakeful.db.compiled import compiled
from wakeful.db.drafts import draft

new_message = partial(draft, Message)
new_execution = partial(draft, Execution)
new_discussion = partial(draft, Discussion)


def insert_posts(
    messages: Sequence[Message], executions: Sequence[Execution], discussions: Sequence[Discussion]
) -> None:
    bulk.insert(messages)
    bulk.insert(executions)
    bulk.insert(discussions, replacing=True)


@compiled
def members_of(conversation_ids: set[str]) -> QuerySet[Any, Any]:
    members = Member.objects.filter(conversation__in=conversation_ids, principal__is_active=True)
    return members.values_list(
        *("conversation", "conversation__lead", "principal", "principal__name"),
        *("principal__is_agent", "principal__agent__autonomy"),
        "principal__agent__daily_budget_usd",
    )
