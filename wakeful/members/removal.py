"""Removing a person or an agent."""

from collections.abc import Sequence

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.keys import revoke_key
from wakeful.accounts.models import Agent, Principal, Team
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.conversations.models.conversation import ConversationQuerySet
from wakeful.errors import Conflict
from wakeful.members.membership import dissolve, dissolve_locked, leave
from wakeful.members.plans import Plan, plan_of
from wakeful.notifications.channels import remove_channel
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.transfer import hand_over_all
from wakeful.words import counted

KEYED_AT_ONCE = 100


def remove_principal(
    principal: Principal, heir: str | None = None, manager: Caller | None = None
) -> None:
    """Remove a person or an agent, after a `manager` has handed their wake-ups to any `heir`.

    Their history stays, under a name that frees the old one. Removing twice is no error.
    """
    _remove_from_shared(principal, heir, manager)
    _dissolve_in_pieces(_users_of(principal))


def plan_removal(principals: Sequence[Principal], heir: str | None, manager: Caller) -> Plan:
    """Keyed conversations are counted, and not rehearsed: a product may have a million."""

    def remove() -> None:
        for each in principals:
            _remove_from_shared(each, heir, manager)

    shared = Conversation.objects.open().filter(members__in=principals, key=None).distinct()
    plan = plan_of(remove, manager, shared, principals, heir)
    for each in principals:
        if users := _users_of(each).count():
            theirs = Wakeup.objects.all().active().filter(conversation__in=_users_of(each))
            plan.notes.append(
                f"{each} has {counted(users, 'user')}, whose conversations end, with "
                f"{counted(theirs.count(), 'wake-up')}."
            )
    return plan


def _users_of(agent: Principal) -> ConversationQuerySet:
    return Conversation.objects.open().filter(lead=agent.pk).exclude(key=None)


@transaction.atomic
def _remove_from_shared(principal: Principal, heir: str | None, manager: Caller | None) -> None:
    shared = Conversation.objects.open().filter(members=principal, key=None)
    shared.lock_ids()
    if Principal.objects.active().select_for_update(no_key=True).filter(pk=principal.pk):
        check_is_not_needed(principal)
        lock_unfinished(conversations := shared.lock_all())
        if heir and manager:
            hand_over_all(manager, principal, heir)
        _take_out(principal, conversations)


def finish_removals() -> None:
    """End the keyed conversations that a crash during an agent's removal has left open."""
    removed = Agent.objects.filter(is_active=False)
    _dissolve_in_pieces(Conversation.objects.filter(lead__in=removed))


def _dissolve_in_pieces(conversations: ConversationQuerySet) -> None:
    """A product may have a million users, and firing must go on. Their agent is gone already, so
    nothing of theirs fires or starts meanwhile.
    """
    keyed = conversations.open().exclude(key=None)
    ids = list(keyed.order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), KEYED_AT_ONCE):
        with transaction.atomic():
            piece = Conversation.objects.open().filter(pk__in=ids[start : start + KEYED_AT_ONCE])
            dissolve_locked(piece.lock_all())


def _take_out(principal: Principal, conversations: list[Conversation]) -> None:
    Team.members.through.objects.filter(agent=principal.pk).delete()
    # An agent's home goes first, or its reminders from elsewhere would move there.
    for conversation in sorted(conversations, key=lambda each: each.home_of_id != principal.pk):
        if conversation.home_of_id == principal.pk:
            Conversation.objects.filter(pk=conversation.pk).update(home_of=None)
            dissolve(conversation)
        else:
            leave(conversation, principal)
    for channel in principal.channels.all():
        remove_channel(channel)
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
