"""Bearer keys, and their rate limit, which is shared by all processes.

A database write for each request would cost more than most requests do. So each process counts in
memory, and adds its count to the shared row whenever it reaches 1/SHARES of the limit.
"""

import hashlib
import math
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Lock

from django.conf import settings
from django.db import InternalError, OperationalError, transaction

from wakeful.accounts import audit
from wakeful.accounts.models import Key, Principal, Rate
from wakeful.accounts.principals import lock_active
from wakeful.accounts.queries import key_with
from wakeful.db import clock
from wakeful.errors import NotFound, TooFast, Unauthenticated

START = "wk_"
PREFIX_LENGTH = len(START) + 10

MINUTE = timedelta(minutes=1)
SHARES = 50


@transaction.atomic
def create_key(principal: Principal, read_only: bool = False) -> str:
    lock_active(principal)
    secret = START + secrets.token_hex(26)
    key = Key.objects.create(
        principal=principal,
        prefix=secret[:PREFIX_LENGTH],
        digest=_digest(secret),
        read_only=read_only,
    )
    audit.record(
        "key", key.prefix, "made", after={"holder": principal.name, "read_only": read_only}
    )
    return secret


def usable_key(secret: str) -> Key:
    key = key_with(_digest(secret))
    if key is None:
        raise Unauthenticated("This key is unknown or revoked. `wakeful key create` makes one.")
    return key


def find_key(text: str) -> Key:
    if key := Key.objects.filter(prefix=text.strip().lower()[:PREFIX_LENGTH]).first():
        return key
    raise NotFound("No key starts like that. `wakeful key list` shows them.")


@transaction.atomic
def revoke_key(key: Key) -> None:
    if Key.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=clock.now()):
        audit.record("key", key.prefix, "revoked", before={"holder": key.principal.name})


def _digest(secret: str) -> str:
    # A key is random and long, so a slow, salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


@dataclass
class Count:
    began_at: datetime
    known: int = 0
    unreported: int = 0


_counts: dict[str, Count] = {}
"""This process's request counts by digest, oldest first."""
_lock = Lock()


def count_request(bearer: str) -> None:
    """Count a request, or raise TooFast. A key's one-minute window opens at its first request."""
    if not (limit := settings.WAKEFUL_RATE_LIMIT):
        return
    digest, now, to_report = _digest(bearer), clock.now(), 0
    with _lock:
        count = _count_of(digest, now)
        if count.known >= limit:
            raise _too_fast(limit, count, now)
        count.known, count.unreported = count.known + 1, count.unreported + 1
        if count.unreported >= limit / SHARES:
            to_report, count.unreported = count.unreported, 0
    if to_report and (shared := _report(digest, to_report, count.began_at, now)):
        with _lock:
            count.began_at = shared.began_at
            count.known = max(count.known, shared.count + count.unreported)
        if shared.count > limit:
            raise _too_fast(limit, count, now)


def _count_of(digest: str, now: datetime) -> Count:
    for each in (digest, next(iter(_counts), "")):
        if each in _counts and _is_over(_counts[each].began_at, now):
            del _counts[each]
    return _counts.setdefault(digest, Count(now))


def _is_over(began_at: datetime, now: datetime) -> bool:
    """True if the minute has passed, or the clock was set back by more than hosts may differ."""
    return not -timedelta(seconds=1) < now - began_at < MINUTE


def _report(digest: str, to_report: int, began_at: datetime, now: datetime) -> Rate | None:
    """Add to the shared count. Return None if the database is unwritable, so reads still work."""
    with suppress(OperationalError, InternalError), transaction.atomic():
        rates = Rate.objects.select_for_update()
        rate, _ = rates.get_or_create(digest=digest, defaults={"began_at": began_at})
        if _is_over(rate.began_at, now):
            rate.began_at, rate.count = began_at, 0
        rate.count += to_report
        rate.save()
        return rate
    return None


def _too_fast(limit: int, count: Count, now: datetime) -> TooFast:
    wait = max(1, math.ceil((count.began_at + MINUTE - now).total_seconds()))
    refusal = TooFast(f"This key may make {limit} requests a minute. Wait {wait} seconds.")
    refusal.headers = {"Retry-After": str(wait)}
    return refusal
