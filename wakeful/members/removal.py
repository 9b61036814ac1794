"""Removing a person or an agent, and previewing the effects by a dry run that is rolled back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet

from wakeful.accounts import audit
from wakeful.accounts.keys import revoke_key
from wakeful.accounts.models import Agent, Principal, Team
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.models.conversation import ConversationQuerySet
from wakeful.db import clock
from wakeful.db.rehearsal import dry_run
from wakeful.errors import Conflict
from wakeful.members.membership import dissolve, dissolve_locked, leave
from wakeful.notifications.channels import remove_channel
from wakeful.wakeups.firing.followers import tell_all_followers
from wakeful.wakeups.models import ACTIVE, Wakeup
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.transfer import depending_on, hand_over_all
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.words import counted

KEYED_AT_ONCE = 100


@dataclass(frozen=True)
class Plan:
    fates: list[tuple[Wakeup, str]]
    """Each affected wake-up, with a phrase for what happens to it, such as "is paused"."""
    notes: list[str]

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def lines(self) -> list[str]:
        fates = [
            f"The {about_wakeup(each).subject}, in {each.conversation}, {fate}."
            for each, fate in self.fates
        ]
        return [*fates, *self.notes]


def plan_of(
    change: Callable[[], object],
    caller: Caller,
    places: QuerySet[Conversation],
    leavers: Sequence[Principal] = (),
    heir: str | None = None,
) -> Plan:
    """Dry-run `change`, and return its effects on the wake-ups in `places`, or raise Refusal."""
    with dry_run():
        ids = list(places.values_list("pk", flat=True))
        queued = Execution.objects.queued().filter(conversation__in=ids).values("wakeup_id")
        waiting = set(queued.values_list("wakeup_id", flat=True))
        here = Wakeup.objects.filter(conversation__in=ids).select_related("conversation")
        before = list(here.filter(Q(status__in=ACTIVE) | Q(pk__in=queued)).order_by("id"))
        dependents = {each.id for one in leavers for each in depending_on(caller, one)}
        change()
        tell_all_followers(clock.now())
        after = Wakeup.objects.select_related("conversation").in_bulk([e.id for e in before])
        rosters = rosters_for(list(after.values()))
        fates, waiting = [], waiting - set(queued.values_list("wakeup_id", flat=True))
        for old in before:
            new = after[old.id]
            if not old.is_active:
                fates += [(old, "loses its queued run")] * (old.id in waiting)
            elif not new.is_active:
                fates.append((old, "ends"))
            elif new.pause != old.pause:
                fates.append((old, "is paused"))
            elif new.conversation_id != old.conversation_id:
                fates.append((old, f"goes on in {new.conversation}"))
            elif old.id in dependents:
                woken = policy_of(new).responders(new, rosters[new.conversation_id])
                alone = "" if woken or new.notify_only else ", but wakes no agent"
                fates.append((old, f"passes to {heir}" if heir else f"goes on{alone}"))
    return Plan(fates, [])


def remove_principal(
    principal: Principal, heir: str | None = None, manager: Caller | None = None
) -> None:
    """Remove a person or an agent. With an `heir`, `manager` first hands their wake-ups over.

    Their history is kept, and they are renamed to free the name. Removal is idempotent.
    """
    _remove_from_shared(principal, heir, manager)
    _dissolve_in_pieces(_users_of(principal))


def plan_removal(principals: Sequence[Principal], heir: str | None, manager: Caller) -> Plan:
    """Preview a removal. Keyed conversations are only counted, as a product may have a million."""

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
        # The steps below each lock a part again. Locking the whole first keeps the lock order.
        lock_unfinished(conversations := shared.lock_all())
        if heir and manager:
            hand_over_all(manager, principal, heir)
        _take_out(principal, conversations)


def finish_removals() -> None:
    """End the keyed conversations that a crash during an agent's removal has left open."""
    removed = Agent.objects.filter(is_active=False)
    _dissolve_in_pieces(Conversation.objects.filter(lead__in=removed))


def _dissolve_in_pieces(conversations: ConversationQuerySet) -> None:
    """Dissolve keyed conversations in small transactions, so that a million don't block firing.

    Their agent is already removed, so nothing in them fires or starts meanwhile.
    """
    keyed = conversations.open().exclude(key=None)
    ids = list(keyed.order_by("id").values_list("id", flat=True))
    for start in range(0, len(ids), KEYED_AT_ONCE):
        with transaction.atomic():
            piece = Conversation.objects.open().filter(pk__in=ids[start : start + KEYED_AT_ONCE])
            dissolve_locked(piece.lock_all())


def _take_out(principal: Principal, conversations: list[Conversation]) -> None:
    Team.members.through.objects.filter(agent=principal.pk).delete()
    # Dissolve an agent's home first, or its reminders from other conversations would move there.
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
