"""What an agent asks for may have to wait for a person, or for a reviewing model."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from wakeful.accounts.models import PermissionMode, Principal
from wakeful.api.inputs import Data, Input, Text
from wakeful.conversations.callers import Caller
from wakeful.conversations.posting import Post, publish
from wakeful.errors import Conflict
from wakeful.timing.words import duration_in_words, listed
from wakeful.wakeups import lifecycle
from wakeful.wakeups.confirmations import description_of
from wakeful.wakeups.endings import lapsed
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.notices import TEXT_SHOWN, alert, remark
from wakeful.wakeups.policy import W, policy_of
from wakeful.wakeups.reviewer import Ruling, review
from wakeful.wakeups.steps import Step, as_it_stands, onward

REVIEWER = "the reviewer"


class DecisionInput(Input):
    reason = Text(required=False, max_length=500, help_text="Kept, and posted with the decision.")


def mode_for(caller: Caller, wakeup: Wakeup) -> str:
    if caller.agent and policy_of(wakeup).needs_approval:
        return caller.agent.permission_mode or settings.WAKEFUL_PERMISSION_MODE
    return PermissionMode.AUTO_ALLOW


def submit(caller: Caller, wakeup: Wakeup, now: datetime) -> None:
    """Before it is saved: make it wait if it must, until the poller ends the wait."""
    if (mode := mode_for(caller, wakeup)) != PermissionMode.AUTO_ALLOW:
        wakeup.status, wakeup.hold = Status.AWAITING_APPROVAL, ""
        wakeup.look_at = now + timedelta(seconds=settings.WAKEFUL_APPROVAL_SECONDS)
    if mode == PermissionMode.MANUAL:
        publish([_request(caller, wakeup, now)])


def have_reviewed(caller: Caller, wakeup: W) -> W:
    """After the commit, since a model is slow. A crash meanwhile leaves it to a person."""
    if mode_for(caller, wakeup) != PermissionMode.MODEL_REVIEW:
        return wakeup
    ruling, reason = review(caller, wakeup)
    with transaction.atomic():
        current = lifecycle.locked(wakeup)
        if (current.status, current.look_at) != (Status.AWAITING_APPROVAL, wakeup.look_at):
            return current
        if ruling != Ruling.UNSURE:
            return _decide(current, ruling == Ruling.APPROVE, None, reason)
        request = _request(caller, current, timezone.now(), f" The reviewer passed: {reason}")
        step = Step(as_it_stands(current, reason=reason), posts=[request])
        return lifecycle.apply(current, step, None, "handed over", reason)


def approve(caller: Caller, wakeup: W, data: Data = None) -> W:
    """If its time has passed meanwhile, it fires late."""
    return _decide_as(caller, wakeup, True, data)


def deny(caller: Caller, wakeup: W, data: Data = None) -> W:
    return _decide_as(caller, wakeup, False, data)


@transaction.atomic
def _decide_as(caller: Caller, wakeup: W, is_approved: bool, data: Data) -> W:
    caller.must_be_a_person("approve or deny")
    reason = DecisionInput.read(data).get("reason", "")
    wakeup = lifecycle.to_change(caller, wakeup)
    if wakeup.status != Status.AWAITING_APPROVAL:
        raise Conflict(f"This {wakeup.kind} is not awaiting approval: it is {wakeup.status}.")
    return _decide(wakeup, is_approved, caller.principal, reason)


def _decide(wakeup: W, is_approved: bool, person: Principal | None, reason: str) -> W:
    action, now = "approved" if is_approved else "denied", timezone.now()
    verdict = f"{action} by {person or REVIEWER}" + (f": {reason}" if reason else ".")
    if not is_approved:
        return lifecycle.apply(
            wakeup, lapsed(wakeup, f"It was {verdict}", now), person, action, reason
        )
    state = onward(wakeup, status=(wakeup.replaced or {}).get("status", Status.PENDING))
    state["look_at"] = state["look_at"] and max(state["look_at"], now)
    Wakeup.objects.filter(pk=wakeup.pk).update(replaced=None)
    step = Step(state, posts=[remark(wakeup, f"was {verdict}", now)])
    return lifecycle.apply(wakeup, step, person, action, reason)


def _request(caller: Caller, wakeup: Wakeup, now: datetime, more: str = "") -> Post:
    time = duration_in_words(settings.WAKEFUL_APPROVAL_SECONDS)
    news = (
        f"from {caller.principal} awaits approval: {description_of(wakeup)}.{more} "
        f"A person here has {time} to say `!approve {wakeup.id}` or `!deny {wakeup.id}`."
    )
    if wakeup.mentions:
        news += f" It is for {listed(wakeup.mentions)}."
    if len(wakeup.text) > TEXT_SHOWN:
        news += f" In full, it says:\n\n{wakeup.text}"
    return alert(wakeup, news, now)
