"""Finding and starting threads, and tracking which of them a person has read.

In a folder's conversation, each session and job has its own thread.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.models import Activity, Conversation, Message, ReadMark, ThreadSession
from wakeful.conversations.models.folders import resume_command
from wakeful.conversations.posting import notice, publish
from wakeful.conversations.queries import new_activity, save_activity
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, quote
from wakeful.git import Origin
from wakeful.markup import as_code

LOOKED_AT = 1000
"""Only this many of the latest places can be unread, so the query doesn't slow with age."""


def find_thread(conversation: Conversation, message_id: str | None) -> str | None:
    """Return the id of the root of the thread that this message starts or is in."""
    if message_id is None:
        return None
    if message := conversation.messages.filter(pk=tidy_id(message_id)).first():
        return message.thread_id or message.id
    raise Invalid(f"There is no message {quote(message_id)} in this conversation.", "thread")


def thread_of(
    agent: Agent, conversation: Conversation, session: str, origin: Origin | None, now: datetime
) -> str | None:
    """Find the session's thread, or start one. The caller must have locked the conversation."""
    is_its_own = Q(session=session) | Q(followed=session, is_for_a_job=False)
    known = ThreadSession.objects.filter(is_its_own, agent=agent)
    if not session:
        return None
    if found := known.filter(conversation=conversation).order_by("id").first():
        return found.thread_id
    # Resuming another folder's session here would leak that folder's history.
    if known.exclude(conversation__directory=conversation.directory).exists():
        return None
    folder = origin and str(Path(str(conversation.directory), origin["folder"]))
    command = resume_command(agent, folder, session)
    text = f"A session of {agent}. A reply in this thread continues it. {by_hand(command)}"
    fields = {"session": session, "followed": session, "memory": {"origin": origin}}
    return _begin(conversation, text.strip(), {agent.pk: fields}, now)


def thread_for_job(
    conversation: Conversation,
    subject: str,
    agent_ids: Sequence[int],
    set_in: str | None,
    now: datetime,
) -> str:
    """Start a thread whose sessions belong to one job.

    If the job was set in a person's session, `set_in` is that session's thread, and the job's runs
    start from a copy of the session.
    """
    earlier = ThreadSession.objects.filter(thread=set_in) if set_in else ()
    followed = {row.agent_id: row.followed or row.session for row in earlier}
    shared = {"is_for_a_job": True, "from_outside": any(row.from_outside for row in earlier)}
    rows = {id: shared | {"followed": followed.get(id, "")} for id in agent_ids}
    text = f"The thread of the {subject}. A reply here continues its session."
    return _begin(conversation, text, rows, now)


def is_for_a_job(thread_id: str | None) -> bool:
    rows = ThreadSession.objects.filter(thread=thread_id, is_for_a_job=True)
    return bool(thread_id) and rows.exists()


def _begin(
    conversation: Conversation, text: str, rows: Mapping[int, Mapping[str, Any]], now: datetime
) -> str:
    root = notice(conversation.id, None, text, now)
    publish([root])
    for agent_id, fields in rows.items():
        ThreadSession.objects.create(
            agent_id=agent_id, conversation=conversation, thread=root.message, **fields
        )
    return root.message.id


def by_hand(command: str | None) -> str:
    return f"To resume it by hand: {as_code(command)}" if command else ""


def agent_in(conversation_id: str, thread_id: str | None) -> str | None:
    """Return the name of the agent that has a session in the thread, and so answers there."""
    if not thread_id:
        return None
    sessions = ThreadSession.objects.filter(thread=thread_id, agent__conversations=conversation_id)
    return sessions.order_by("id").values_list("agent__name", flat=True).first()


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
