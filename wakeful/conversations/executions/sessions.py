"""In a folder's conversation, the session is the thread."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from django.db.models import QuerySet

from wakeful.accounts.models import Agent
from wakeful.conversations.chat.posting import notice, publish
from wakeful.conversations.models import Conversation, Execution, ThreadSession
from wakeful.conversations.models.session import resume_command
from wakeful.markup import as_code
from wakeful.runners.brief import Said
from wakeful.runners.outcomes import Session, Usage
from wakeful.timing import rfc3339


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


def place_of(execution: Execution, agent: Agent) -> dict[str, str | None]:
    """The folder and the session of an attempt that is starting."""
    if not (agent.roots or agent.command):
        return {"directory": None, "session": None}
    conversation = Conversation.objects.get(pk=execution.conversation_id)
    # An agent that has lost its roots since it worked here must fail, not run somewhere else.
    belongs = agent.roots or conversation.sessions.filter(agent=agent).exists()
    if not (conversation.directory and belongs):
        return {"directory": None, "session": None}
    if _has_its_own_session(execution):
        return {"directory": conversation.directory, "session": execution.session}
    session = _of_its_thread(execution).values_list("session", flat=True).first()
    return {"directory": conversation.directory, "session": session or None}


def fault_of_folder(agent: Agent, directory: str) -> str:
    """Why the agent can't be woken there, if it can't."""
    folder = Path(directory)
    try:
        if folder.resolve(strict=True) != folder:
            return f"Its folder {as_code(folder)} is now a link to somewhere else."
        if not folder.is_dir():
            raise NotADirectoryError
    except (FileNotFoundError, NotADirectoryError):
        return f"Its folder {as_code(folder)} is gone."
    except (OSError, RuntimeError):
        return f"Its folder {as_code(folder)} can't be opened."
    if not agent.may_work_in(folder):
        return f"The folder {as_code(folder)} is outside the roots of {agent}."
    return ""


def totals_of(execution: Execution) -> Usage:
    if not execution.session:
        return Usage()
    if _has_its_own_session(execution):
        return Usage(execution.cost_usd, execution.input_tokens, execution.output_tokens)
    return Usage(**(_of_its_thread(execution).values_list("totals", flat=True).first() or {}))


def last_turn_of(execution: Execution) -> Said | None:
    """The last reply that its session has given here, at the time of the message it answered."""
    if not execution.session:
        return None
    earlier = Execution.objects.filter(
        conversation=execution.conversation_id,
        session=execution.session,
        status=Execution.Status.SUCCEEDED,
        pk__lt=execution.pk,
    )
    if not (last := earlier.values_list("reply", "message__created_at").first()):
        return None
    return Said(author=execution.agent.name, text=last[0], sent_at=rfc3339(last[1]))


def remember(execution: Execution, session: Session) -> None:
    """The thread goes on in the session that this run used, which may be a fork or a new one."""
    if not _has_its_own_session(execution):
        ThreadSession.objects.update_or_create(
            agent_id=execution.agent_id,
            conversation_id=execution.conversation_id,
            thread_id=execution.thread_id,
            defaults={"session": session.id, "totals": asdict(session.totals)},
        )


def _has_its_own_session(execution: Execution) -> bool:
    """A run that is to see no history starts a session, and uses it only for its own retries."""
    return execution.history_limit == 0


def _of_its_thread(execution: Execution) -> QuerySet[ThreadSession]:
    return ThreadSession.objects.filter(
        agent=execution.agent_id, conversation=execution.conversation_id, thread=execution.thread_id
    )
