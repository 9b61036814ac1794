"""Wake-ups in the audit. What a product's agent does for its users is left out: it is theirs."""

import re
from collections.abc import Sequence
from typing import Any

from wakeful.accounts import audit
from wakeful.accounts.models import AuditEntry
from wakeful.conversations.models import Conversation
from wakeful.wakeups.models import Change, Changed, Wakeup

HIDDEN = "(not shown)"
USER = re.compile(r"://[^\s/@]{1,300}@")
QUERY = re.compile(r"(://[^\s?]{1,300})\?\S+")


def audit_changes(changes: Sequence[Change]) -> None:
    """Of an operator's change for a user, the names of the fields are kept."""
    here = Conversation.objects.filter(pk__in={each.wakeup.conversation_id for each in changes})
    keyed, entries = set(here.exclude(key=None).values_list("id", flat=True)), []
    for change in changes:
        is_a_users = change.wakeup.conversation_id in keyed
        if not is_a_users or (change.actor and not change.actor.is_agent):
            entry = entry_of(change.wakeup, change.action, change.fields, is_a_users)
            entry.actor, entry.via = change.actor, entry.via if change.actor else "wakeful"
            entries.append(entry)
    AuditEntry.objects.bulk_create(entries)


def audit_endings(ended: Sequence[Wakeup]) -> None:
    """They have ended with a member or a conversation, by the doing of whoever is acting."""
    here = Conversation.objects.filter(pk__in={each.conversation_id for each in ended}, key=None)
    shared = set(here.values_list("id", flat=True))
    AuditEntry.objects.bulk_create(
        entry_of(each, "cancelled", {"reason": {"from": None, "to": each.reason}})
        for each in ended
        if each.conversation_id in shared
    )


def entry_of(wakeup: Wakeup, action: str, fields: Changed, hides_all: bool = False) -> AuditEntry:
    """`data` is its setter's own, and may well hold a token."""
    shown = {
        name: {side: value and HIDDEN for side, value in sides.items()}
        if hides_all or name == "data"
        else {side: _without_secrets(value) for side, value in sides.items()}
        for name, sides in fields.items()
    }
    entry = audit.entry("wakeup", wakeup.id, action, shown)
    entry.conversation_id = wakeup.conversation_id
    return entry


def _without_secrets(value: Any) -> Any:
    """The audit is for operators outside the conversation too, so an address loses more here."""
    if not isinstance(value, str):
        return value
    return USER.sub("://", QUERY.sub(r"\1?…", value))
