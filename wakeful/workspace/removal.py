"""Removing a person or an agent."""

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.keys import revoke_key
from wakeful.accounts.models import Principal, Team
from wakeful.conversations.models import Conversation
from wakeful.errors import Conflict
from wakeful.notifications.models import Notification
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.workspace.membership import dissolve, dissolve_locked, leave

KEYED_AT_ONCE = 2000


@transaction.atomic
def remove_principal(principal: Principal) -> None:
    """Its history stays, under a name that frees the old one. Removing twice is no error."""
    everywhere = Conversation.objects.open().filter(members=principal)
    everywhere.lock_ids()
    if not Principal.objects.active().select_for_update(no_key=True).filter(pk=principal.pk):
        return
    check_is_not_needed(principal)
    while keyed := list(everywhere.exclude(key=None).order_by()[:KEYED_AT_ONCE]):
        dissolve_locked(keyed)
    lock_unfinished(conversations := everywhere.lock_all())
    Team.members.through.objects.filter(agent=principal.pk).delete()
    # An agent's home goes first, or its reminders from elsewhere would move there.
    for conversation in sorted(conversations, key=lambda each: each.home_of_id != principal.pk):
        if conversation.home_of_id == principal.pk:
            Conversation.objects.filter(pk=conversation.pk).update(home_of=None)
            dissolve(conversation)
        else:
            leave(conversation, principal)
    Notification.objects.filter(channel__person=principal, try_at__isnull=False).delete()
    for key in principal.keys.filter(revoked_at=None):
        revoke_key(key)
    audit.record(principal.kind, principal.name, "removed")
    name = f"{principal.name}~{principal.pk}"
    Principal.objects.filter(pk=principal.pk).update(is_active=False, name=name)


@transaction.atomic
def check_is_not_needed(principal: Principal) -> None:
    if principal.pk == Principal.objects.owner().pk:
        raise Conflict("The owner can't be removed: every agent's home is with them.")
    if team := Team.objects.filter(coordinator=principal.pk).first():
        raise Conflict(f"{principal} coordinates {team}. Give that team another coordinator first.")
    for team in Team.objects.filter(members=principal.pk).select_for_update(of=["self"]):
        if team.members.count() == 1:
            raise Conflict(
                f"{principal} is the last member of {team}. Give that team another member, or "
                "remove it, first."
            )
