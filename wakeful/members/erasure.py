"""Permanently erasing a conversation, with its messages, wake-ups and runs."""

import sqlite3
from contextlib import closing
from functools import partial

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from wakeful.accounts.models import AuditEntry
from wakeful.accounts.principals import ME, find_agent
from wakeful.api.inputs import tidy_name
from wakeful.auth import rights
from wakeful.auth.callers import Caller
from wakeful.auth.keyed import read_key
from wakeful.conversations.models import Conversation, Execution, Message
from wakeful.conversations.models.conversation import remove_keyed_workspace
from wakeful.conversations.signals import dispatchers
from wakeful.errors import Conflict, Forbidden, NotFound, quote
from wakeful.events.models import Event
from wakeful.notifications.models import Notification
from wakeful.wakeups.models import Spending, Wakeup
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.words import counted, listed


def find_user(caller: Caller, agent_name: str, key: str) -> Conversation:
    agent = caller.agent or find_agent(agent_name)
    if caller.agent and tidy_name(agent_name) not in (ME, agent.name):
        raise Forbidden("An agent reaches only its own users.")
    if conversation := Conversation.objects.filter(lead=agent, key=read_key(key)).first():
        return conversation
    raise NotFound(f"{agent} has no conversation with the key {quote(key)}.")


def erase_user(caller: Caller, agent_name: str, key: str) -> None:
    caller.require(rights.ERASE_USER)
    erase(find_user(caller, agent_name, key))


def erase(conversation: Conversation) -> str:
    """Erase a dissolved or keyed conversation, and return a summary of what was deleted."""
    if not (conversation.dissolved_at or conversation.key):
        raise Conflict("Dissolve the conversation before erasing it.")
    deleted = _delete_rows(conversation)
    transaction.on_commit(partial(remove_keyed_workspace, conversation.id))
    transaction.on_commit(empty_write_ahead_log)
    kinds = {"wake-up": Wakeup, "message": Message, "run": Execution}
    return listed([counted(deleted.get(e._meta.label, 0), word) for word, e in kinds.items()])


def empty_write_ahead_log() -> None:
    """Truncate SQLite's log, which keeps old pages. If a reader blocks this, retention retries."""
    if connection.vendor != "sqlite":
        return
    # Writers are blocked while the checkpoint waits, so it gets its own short timeout.
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.25)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@transaction.atomic
def _delete_rows(conversation: Conversation) -> dict[str, int]:
    """Delete a conversation's rows, holding the writers' locks so that none is re-added."""
    its_row = Conversation.objects.filter(pk=conversation.pk)
    its_row.lock_ids()
    wakeups = Wakeup.objects.all().filter(conversation=conversation)
    list(wakeups.locked().values_list("id"))
    lock_unfinished([conversation])
    spending_in(conversation).delete()
    others = Conversation.objects.filter(events=OuterRef("pk")).exclude(pk=conversation.pk)
    Event.objects.filter(~Exists(others), conversations=conversation).delete()
    AuditEntry.objects.filter(conversation_id=conversation.id).delete()
    Notification.objects.filter(conversation_id=conversation.id).delete()
    dispatchers.notify()  # The dispatchers stop the calls that are in progress.
    return its_row.delete()[1]


def spending_in(conversation: Conversation) -> QuerySet[Spending]:
    wakeups = Wakeup.objects.filter(conversation=conversation).values("id")
    return Spending.objects.filter(Q(subject__in=wakeups) | Q(subject=conversation.id))
