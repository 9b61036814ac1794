"""Finding a thread. In a folder's conversation, each session of an agent is a thread."""

from datetime import datetime

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation, ThreadSession
from wakeful.conversations.models.session import resume_command
from wakeful.conversations.posting import notice, publish
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, quote
from wakeful.markup import as_code


def find_thread(conversation: Conversation, message_id: str | None) -> str | None:
    """The root of the thread that this message starts or is in."""
    if message_id is None:
        return None
    if message := conversation.messages.filter(pk=tidy_id(message_id)).first():
        return message.thread_id or message.id
    raise Invalid(f"There is no message {quote(message_id)} in this conversation.", "thread")


def thread_of(agent: Agent, conversation: Conversation, session: str, now: datetime) -> str | None:
    """The session's thread, which is begun if it has none. The conversation is locked."""
    known = ThreadSession.objects.filter(agent=agent, session=session).exclude(session="")
    if found := known.filter(conversation=conversation).first():
        return found.thread_id
    # Resumed in this folder, a session from another would bring that folder's history along.
    if not session or known.exclude(conversation__directory=conversation.directory).exists():
        return None
    command = resume_command(agent, conversation.directory, session)
    text = f"A session of {agent}. A reply in this thread continues it."
    root = notice(conversation.id, None, f"{text} {by_hand(command)}".strip(), now)
    publish([root])
    ThreadSession.objects.create(
        agent=agent, conversation=conversation, thread=root.message, session=session
    )
    return root.message.id


def by_hand(command: str | None) -> str:
    return f"To resume it by hand: {as_code(command)}" if command else ""


def agent_in(conversation_id: str, thread_id: str | None) -> str | None:
    """The name of the agent whose session the thread is. It answers in place of the lead."""
    if not thread_id:
        return None
    sessions = ThreadSession.objects.filter(thread=thread_id, agent__conversations=conversation_id)
    return sessions.order_by("id").values_list("agent__name", flat=True).first()
