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
from wakeful.wakeups import approval
from wakeful.wakeups.confirmations import creation_notes
from wakeful.wakeups.models import IdempotencyKey, Status, Wakeup
from wakeful.wakeups.policy import policy_of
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


def store(caller: Caller, wakeup: Wakeup, when: When, roster: Roster) -> Created:
    """Insert a wake-up that its kind has checked, under the lock that the kind's caps need."""
    wakeup.kind = wakeup.KIND
    wakeup.id = short_id(policy_of(wakeup).id_prefix)
    wakeup.created_by, wakeup.created_at = caller.principal, when.now
    wakeup.set_rule(when.rule, when.first)
    wakeup.status, wakeup.look_at = Status.PENDING, when.first
    check_run_options(wakeup, policy_of(wakeup).responders(wakeup, roster))
    approval.submit(caller, wakeup, when.now)
    notes = [*when.notes, *creation_notes(wakeup, roster)]
    wakeup.save(force_insert=True)
    pollers.ring()
    return Created(wakeup, notes)


def create(
    caller: Caller, key: str | None, where: object, values: Values, make: Callable[[], Created]
) -> Created:
    """Run a kind's `make`, which ends in `store`. `where` and `values` are what was asked."""
    key = values.pop("idempotency_key", key)
    created = _once(caller, key, [where, values], timezone.now(), make)
    if created.is_repeat:
        return created
    return replace(created, wakeup=approval.have_reviewed(caller, created.wakeup))


@transaction.atomic
def _once(
    caller: Caller, key: str | None, asked: object, now: datetime, make: Callable[[], Created]
) -> Created:
    """Make it, unless the caller has already asked for the same under this key."""
    if not (key := (key or "").strip()):
        return make()
    if len(key) > 255 or not key.isprintable():
        raise Invalid("An Idempotency-Key is up to 255 printable characters.", "idempotency_key")
    fingerprint = hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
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
