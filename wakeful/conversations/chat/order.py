"""Messages are in the order of their ids, and none appears behind one that has been listed."""

from collections.abc import Iterable

from wakeful.conversations.queries import last_message_id
from wakeful.db.locks import begin_writing, wait_for_writers


def begin_posting(conversation_ids: Iterable[str]) -> str:
    """In a transaction. Gives the id that its messages must follow."""
    begin_writing(conversation_ids)
    return last_message_id()


def settled_up_to(conversation_id: str) -> str:
    """An id up to which the conversation will get no more messages."""
    last = last_message_id()
    wait_for_writers(conversation_id)
    return last
