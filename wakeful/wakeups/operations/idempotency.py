"""Idempotency keys: a create that is sent again under the same key creates nothing new."""

import hashlib
import json
from datetime import timedelta

from wakeful.auth.callers import Caller
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import IdempotencyKey, Wakeup
from wakeful.wakeups.operations.changes import Confirmation

KEY_LIFETIME = timedelta(hours=24)


def repeat_of(caller: Caller, key: str | None, asked: object) -> Confirmation | None:
    """Return the first answer if this request has already succeeded under this key."""
    if not (key and key.isprintable()):
        return None
    recent = IdempotencyKey.objects.filter(created_at__gt=clock.now() - KEY_LIFETIME)
    same = recent.filter(principal=caller.principal, fingerprint=fingerprint_of(asked))
    used = same.filter(key=_scoped(caller, key.strip())).first()
    return repeat(caller, used) if used and used.wakeup_id else None


def take_key(caller: Caller, key: str | None, asked: object) -> IdempotencyKey | None:
    """Get or create the key's row, inside a transaction. A new row has no result yet."""
    key = (key or "").strip()
    if not key:
        return None
    if len(key) > 255 or not key.isprintable():
        raise Invalid("An Idempotency-Key is up to 255 printable characters.", "idempotency_key")
    key, fingerprint, now = _scoped(caller, key), fingerprint_of(asked), clock.now()
    mine = IdempotencyKey.objects.filter(principal=caller.principal, key=key)
    mine.filter(created_at__lte=now - KEY_LIFETIME).delete()
    # A concurrent repeat blocks here, on the unique index, until the first request commits.
    used, _ = mine.get_or_create(
        principal=caller.principal,
        key=key,
        defaults={"fingerprint": fingerprint, "created_at": now},
    )
    if used.fingerprint != fingerprint:
        raise Conflict("This Idempotency-Key was used for another request. Send a new key.")
    return used


def repeat(caller: Caller, used: IdempotencyKey) -> Confirmation:
    if wakeup := visible_to(caller, Wakeup).filter(pk=used.wakeup_id).first():
        return Confirmation(wakeup, used.notes, is_repeat=True)
    raise Conflict("This Idempotency-Key was used in a conversation that you can no longer see.")


def _scoped(caller: Caller, key: str) -> str:
    """Scope the key to the caller's folder or user, since two models may choose the same key."""
    if caller.execution and key.startswith(f"{caller.execution}:"):
        return key  # A run's toolbox looks up its own keys by this prefix.
    return fingerprint_of([caller.confined_to.id, key]) if caller.confined_to else key


def fingerprint_of(asked: object) -> str:
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()
