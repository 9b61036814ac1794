"""Handing a wake-up to another member, and finding the wake-ups that depend on a member."""

from copy import copy
from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.db.models import Q

from wakeful.accounts import audit
from wakeful.accounts.models import Principal, Team
from wakeful.accounts.principals import find_agent, find_principal
from wakeful.api.inputs import Input, Name, Values
from wakeful.auth.callers import Caller
from wakeful.conversations.mentions import MENTION
from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import Severity
from wakeful.conversations.rosters import Participant, Roster, roster_of
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, Invalid, Refusal, about
from wakeful.wakeups import transitions
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.explain.changes import asking_for_approval
from wakeful.wakeups.explain.warnings import awaiting_in_words, description_of
from wakeful.wakeups.models import AGENTS, Changed, Ending, Proposal, Wakeup
from wakeful.wakeups.notices import alert_of_change
from wakeful.wakeups.operations.changes import Confirmation, apply, lock
from wakeful.wakeups.operations.departures import lock_unfinished
from wakeful.wakeups.operations.validation import check_caps, check_options
from wakeful.wakeups.options import GRANTS
from wakeful.wakeups.policy import policy_of, rosters_for
from wakeful.words import listed

RUN_OPTIONS = "model", "allowed_tools", "timeout_seconds", "daily_budget_usd"
HOLDERS = "agent", "author", "created_by", "requester"


class TransferInput(Input):
    to = Name(help_text="The person who takes over the wake-up, or the agent to wake instead.")
    instead_of = Name(
        required=False, help_text="The agent to replace, if the wake-up wakes several."
    )


def transfer(caller: Caller, wakeup: Wakeup, values: Values, now: datetime) -> Confirmation:
    """Hand the wake-up to a person, or make it wake another agent. A person gets its alerts and
    becomes its author, so they must approve unless the caller is an operator.
    """
    roster, actor = roster_of(wakeup.conversation_id, wakeup.mentions), caller.principal
    with about("to"):
        heir = roster.by_name.get(find_principal(values["to"]).name)
        if not heir:
            raise Invalid(f"{values['to']} is not a member of {wakeup.conversation}.")
    new = copy(wakeup)
    if heir.is_agent:
        _wake_instead(new, _replaced(wakeup, roster, values.get("instead_of")), heir)
        new.allow = new.pass_env = None  # The grants were given for the previous agent.
        check_options(new, RUN_OPTIONS, roster)
        # Addressing a person's words to another agent rewrites them, so the author changes.
        if new.mentions != wakeup.mentions and not caller.is_operator and new.author_id != heir.id:
            new.author_id = actor.pk
    else:
        new.requester_id = heir.id
        if not wakeup.agent_id:
            new.author_id = new.created_by_id = heir.id

    changed = audit.difference(_holders_of(wakeup), _holders_of(new))
    if not changed:
        if heir.is_agent and heir not in _woken_by_name(new, roster):
            raise Invalid(f"It wakes no agent that {heir.name} could replace. Edit it instead.")
        if wakeup.offered_to and not heir.is_agent:  # The heir already has it, so end the offer.
            step = transitions.reject(wakeup, Ending.WITHDRAWN, str(actor), now)
            apply(step, actor, "withdrew", now)
            return Confirmation(wakeup, ["The offer is withdrawn."], changed={})
        return Confirmation(new, changed={})
    if needs_consent(caller, heir.id, heir.is_agent):
        return _offer(caller, wakeup, heir, changed, now)
    if new.agent_id != wakeup.agent_id:
        check_caps(new, roster)
    new.save(update_fields=["text", "mentions", *HOLDERS, *GRANTS])
    step = transitions.edit(wakeup, new, [AGENTS], now)
    if wakeup.offered_to:  # Any hand-over ends an open offer, even one made to someone else.
        step = step.then(transitions.approve, now)
    # If the caller takes the wake-up for themselves, alert its previous holder instead.
    told = wakeup if heir.id == actor.pk else new
    news = alert_of_change(told, f"was handed to {heir.name} by {actor}.", now, Severity.INFO)
    apply(step.saying(news), actor, "handed on", now, f"To {heir.name}.", changed)
    return Confirmation(step.wakeup, changed=changed)


def needs_consent(caller: Caller, heir_id: int, is_agent: bool = False) -> bool:
    """Return whether the heir must accept a hand-over, since it will be posted in their name.

    An operator needs no consent, and nor does a hand-over to an agent or to oneself.
    """
    return not (is_agent or caller.is_operator or heir_id == caller.principal.pk)


def accept(caller: Caller, wakeup: Wakeup, now: datetime) -> Confirmation:
    """Make the hand-over that was offered. The caller is its heir, or an operator."""
    heir = Principal.objects.get(pk=wakeup.offered_to or 0)
    return transfer(caller, wakeup, {"to": heir.name}, now)


def _offer(
    caller: Caller, wakeup: Wakeup, heir: Participant, changed: Changed, now: datetime
) -> Confirmation:
    if wakeup.offered_to == heir.id:
        return Confirmation(wakeup, changed={})
    if wakeup.approve_by and not wakeup.offered_to:
        raise Conflict(f"This {wakeup.kind} awaits approval. Approve or deny that first.")
    if Principal.objects.get(pk=heir.id).read_only:
        raise Invalid(f"{heir.name} is read-only, and so can't accept it.", "to")
    proposal = Proposal(edits=[], fields=changed, heir=heir.id)
    step = transitions.await_approval(wakeup, proposal, now)
    news = (
        f"is offered to {heir.name} by {caller.principal}, and is stopped meanwhile: "
        f"{description_of(wakeup)}. It would be posted in the name of {heir.name}."
    )
    request = asking_for_approval(step.result, news, wakeup.text, heir.name, now)
    step = step.saying(replace(request, notify=heir.id))
    apply(step, caller.principal, "proposed", now, f"To {heir.name}.", changed)
    return Confirmation(wakeup, [awaiting_in_words(wakeup)], changed={})


def depending_on(
    caller: Caller, member: Principal, here: Conversation | None = None
) -> list[Wakeup]:
    """Find the active wake-ups that are the member's or wake it, outside keyed conversations."""
    rows = visible_to(caller, Wakeup).active().filter(conversation__key=None)
    rows = rows.filter(Q(conversation=here) if here else Q(), conversation__members=member)
    wakeups = list(rows.select_related("conversation"))
    rosters = rosters_for(wakeups)
    return [
        each
        for each in wakeups
        if member.pk in (*policy_of(each).depends_on(each), each.requester_id)
        or member.pk
        in [participant.id for participant in _woken_by_name(each, rosters[each.conversation_id])]
    ]


def left_by(caller: Caller, member: Principal, here: Conversation | None = None) -> list[Wakeup]:
    """Find the wake-ups that an heir would get. Those in an agent's home end with that home."""
    wakeups = depending_on(caller, member, here)
    return [each for each in wakeups if each.conversation.home_of_id != member.pk]


@transaction.atomic
def hand_over_all(
    caller: Caller, member: Principal, heir_name: str, here: Conversation | None = None
) -> None:
    """Hand all of the member's transferable wake-ups to the heir, or none if any is refused."""
    with about("to"):
        heir = find_principal(heir_name)
    if heir.is_agent != member.is_agent or heir.pk == member.pk:
        raise Invalid(f"Hand them to another {member.kind}.", "to")
    if needs_consent(caller, heir.pk, heir.is_agent):
        raise Forbidden(f"{heir} would have to approve each. Hand them over one by one, first.")
    wakeups, faults = left_by(caller, member, here), []
    conversations = Conversation.objects.filter(pk__in={each.conversation_id for each in wakeups})
    lock_unfinished(conversations.lock_all())
    values = {"to": heir.name} | ({"instead_of": member.name} if member.is_agent else {})
    for each in wakeups:
        try:
            current = lock(caller, each)
            if current.is_active:
                if member.is_agent:  # Any member may change which person a reminder alerts.
                    policy_of(current).check_may_change(caller, current)
                transfer(caller, current, values, clock.now())
        except Refusal as refusal:
            faults.append(f"{each}: {refusal.detail}")
    if faults:
        raise Conflict(f"Nothing was handed on. {' '.join(faults[:10])}")


def _woken_by_name(wakeup: Wakeup, roster: Roster) -> list[Participant]:
    """List the agents that the wake-up wakes directly. A team outlasts any one of its agents."""
    participants = [] if wakeup.notify_only else policy_of(wakeup).responders(wakeup, roster)
    return [participant for participant in participants if not participant.team]


def _replaced(wakeup: Wakeup, roster: Roster, name: str | None) -> Principal | None:
    """Return the agent that the heir replaces, or None if there is none.

    `name` may be that of an agent who has left but is still mentioned.
    """
    if name:
        with about("instead_of"):
            return find_agent(name)
    names = [participant.name for participant in _woken_by_name(wakeup, roster)]
    if len(names) > 1:
        raise Invalid(f"It wakes {listed(names)}. Say which to replace.", "instead_of")
    return find_principal(names[0]) if len(names) == 1 else None


def _wake_instead(wakeup: Wakeup, old: Principal | None, heir: Participant) -> None:
    for column in ("agent_id", "author_id", "created_by_id"):
        if old and getattr(wakeup, column) == old.pk:
            setattr(wakeup, column, heir.id)
    if wakeup.agent_id:
        return
    roster = roster_of(wakeup.conversation_id)
    gone = {name for name in wakeup.mentions if name not in roster.by_name and not _is_a_team(name)}
    replaced = {old.name} if old else gone
    wakes_it = not wakeup.mentions and (not old or roster.lead_id in (old.pk, None))
    mentions = [heir.name if name in replaced else name for name in wakeup.mentions]
    wakeup.mentions = [heir.name] if wakes_it else list(dict.fromkeys(mentions))
    wakeup.text = MENTION.sub(
        lambda found: f"@{heir.name}" if (found[1] or "").lower() in replaced else found[0],
        wakeup.text,
    )


def _is_a_team(name: str) -> bool:
    return Team.objects.filter(name=name).exists()


def _holders_of(wakeup: Wakeup) -> dict[str, object]:
    ids = {name: getattr(wakeup, f"{name}_id") for name in HOLDERS}
    names = dict(Principal.objects.filter(pk__in=ids.values()).values_list("pk", "name"))
    its_words = {"mentions": wakeup.mentions, policy_of(wakeup).text_field: wakeup.text}
    return {name: names.get(id) for name, id in ids.items()} | its_words
