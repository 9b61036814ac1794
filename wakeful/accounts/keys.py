import hashlib
import secrets

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.models import Key, Principal
from wakeful.accounts.principals import lock_active
from wakeful.accounts.queries import key_with
from wakeful.db import clock
from wakeful.errors import NotFound, Unauthenticated

START = "wk_"
PREFIX_LENGTH = len(START) + 10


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
    if (key := key_with(_digest(secret))) is None:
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
