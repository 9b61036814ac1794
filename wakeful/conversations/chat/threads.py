from wakeful.conversations.models import Conversation
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, quote


def find_thread(conversation: Conversation, message_id: str | None) -> str | None:
    """The root of the thread that this message starts or is in."""
    if message_id is None:
        return None
    if message := conversation.messages.filter(pk=tidy_id(message_id)).first():
        return message.thread_id or message.id
    raise Invalid(f"There is no message {quote(message_id)} in this conversation.", "thread")
