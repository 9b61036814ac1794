"""Tracking unread messages by place: a thread, or a conversation outside its threads."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet

from wakeful.accounts.models import Principal
from wakeful.conversations.models import Activity, Conversation, Message, ReadMark
from wakeful.conversations.queries import new_activity, save_activity

LOOKED_AT = 1000
"""Only this many of the latest places can be unread, so the query doesn't slow with age."""


def note_said(messages: Iterable[Message]) -> None:
    """Record the latest message in each place. Callers leave out keyed conversations."""
    latest = {each.thread_id or each.conversation_id: each for each in messages}
    rows = [
        new_activity(
            place=place,
            conversation_id=said.conversation_id,
            thread_id=said.thread_id,
            message_id=said.id,
            author_id=said.author_id,
        )
        # Sorting keeps two transactions from deadlocking on these rows.
        for place, said in sorted(latest.items())
    ]
    save_activity(rows)


def unread_by(person: Principal, conversations: QuerySet[Conversation]) -> QuerySet[Activity]:
    read = ReadMark.objects.filter(
        activity=OuterRef("pk"), person=person, message_id__gte=OuterRef("message_id")
    )
    theirs = Activity.objects.filter(conversation__in=conversations.order_by().values("pk"))
    latest = Activity.objects.filter(pk__in=theirs.order_by("-message_id").values("pk")[:LOOKED_AT])
    return latest.filter(~Exists(read)).exclude(author=person).order_by("-message_id")


def mark_read(person: Principal, places: QuerySet[Activity]) -> None:
    rows = places.order_by("pk").values_list("pk", "message_id")
    ReadMark.objects.bulk_create(
        [ReadMark(activity_id=place, person=person, message_id=last) for place, last in rows],
        update_conflicts=True,
        unique_fields=["activity", "person"],
        update_fields=["message_id"],
    )
