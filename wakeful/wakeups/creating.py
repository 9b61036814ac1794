"""The part of creating a wake-up that is the same for every kind."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from wakeful.api.inputs import Input, Text, Values
from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster
from wakeful.db.ids import short_id
from wakeful.errors import Conflict, Invalid
from wakeful.wakeups import approval, chains, lifecycle
from wakeful.wakeups.confirmations import creation_notes
from wakeful.wakeups.models import IdempotencyKey, Status, Wakeup
from wakeful.wakeups.options import check_options, check_shape, set_options
from wakeful.wakeups.policy import Policy, policy_of
from wakeful.wakeups.rule_input import When
from wakeful.wakeups.run_options import check_run_options
from wakeful.wakeups.signals import pollers

KEY_LIFETIME = timedelta(hours=24)


class CreationInput(Input):
    """What every kind is created with."""

    idempotency_key = Text(required=False, help_text="Repeating a call with it sets nothing twice.")


@dataclass(frozen=True)
class Created:
    wakeup: Wakeup
    notes: list[str]
    """Warnings that only this answer gives."""
    is_repeat: bool = False


def store(caller: Caller, wakeup: Wakeup, when: When, values: Values, roster: Roster) -> Created:
    """Insert a wake-up that its kind has checked, under the lock that the kind's caps need."""
    wakeup.kind = wakeup.KIND
    policy_of(wakeup).check_caps(wakeup)
    wakeup.id = _unused_id(policy_of(wakeup))
    wakeup.created_by, wakeup.created_at = caller.principal, when.now
    vars(wakeup).update(chains.lineage_of(caller))
    wakeup.set_rule(when.rule, when.first)
    set_options(wakeup, values, when.now)
    check_whole(wakeup, roster, when.now)
    wakeup.status, wakeup.look_at = Status.PENDING, when.first
    wakeup.hold = lifecycle.standing_hold(wakeup, roster)
    approval.submit(caller, wakeup, when.now)
    notes = [*when.notes, *creation_notes(wakeup, roster)]
    wakeup.save(force_insert=True)
    pollers.ring()
    return Created(wakeup, notes)


def check_whole(wakeup: Wakeup, roster: Roster, now: datetime) -> None:
    """That its parts agree with each other, and with those whom it wakes."""
    check_options(wakeup, roster)
    check_shape(wakeup, now)
    check_run_options(wakeup, policy_of(wakeup).responders(wakeup, roster))


def create(
    caller: Caller, key: str | None, where: object, values: Values, make: Callable[[], Created]
) -> Created:
    """Run a kind's `make`, which ends in `store`. `where` and `values` are what was asked."""
    chains.check_depth(caller)
    key = values.pop("idempotency_key", key)
    created = _once(caller, key, [where, values], timezone.now(), make)
    if created.is_repeat:
        return created
    return replace(created, wakeup=approval.have_reviewed(caller, created.wakeup))


def repeat_of(caller: Caller, key: str | None, where: object, values: Values) -> Created | None:
    """What `create` would answer, if this has been asked and done before."""
    if not (key and key.isprintable()):
        return None
    recent = IdempotencyKey.objects.filter(created_at__gt=timezone.now() - KEY_LIFETIME)
    same = recent.filter(principal=caller.principal, fingerprint=_fingerprint([where, values]))
    used = same.filter(key=key.strip()).first()
    return Created(used.wakeup, used.notes, is_repeat=True) if used and used.wakeup else None


@transaction.atomic
def _once(
    caller: Caller, key: str | None, asked: object, now: datetime, make: Callable[[], Created]
) -> Created:
    """Make it, unless the caller has already asked for the same under this key."""
    if not (key := (key or "").strip()):
        return make()
    if len(key) > 255 or not key.isprintable():
        raise Invalid("An Idempotency-Key is up to 255 printable characters.", "idempotency_key")
    fingerprint = _fingerprint(asked)
    mine = IdempotencyKey.objects.filter(principal=caller.principal, key=key)
    mine.filter(created_at__lte=now - KEY_LIFETIME).delete()
    # A repeat sent meanwhile waits here, on the unique index, for the first one's commit.
    used, _ = mine.get_or_create(
        principal=caller.principal,
        key=key,
        defaults={"fingerprint": fingerprint, "created_at": now},
    )
    if used.fingerprint != fingerprint:
        raise Conflict("This Idempotency-Key was used for another request. Send a new key.")
    if used.wakeup:
        return Created(used.wakeup, used.notes, is_repeat=True)
    created = make()
    mine.update(wakeup=created.wakeup, notes=created.notes)
    return created


def _fingerprint(asked: object) -> str:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()


def _unused_id(policy: Policy[Wakeup]) -> str:
    while Wakeup.objects.filter(pk=(id := short_id(policy.id_prefix, policy.id_length))).exists():
        pass
    return id
