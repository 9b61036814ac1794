"""Signing tokens for runs and users, and finding the caller behind any key or token."""

from datetime import datetime

from django.conf import settings
from django.core import signing
from django.utils.crypto import constant_time_compare

from wakeful import host
from wakeful.accounts.keys import usable_key
from wakeful.accounts.models import Key, Principal
from wakeful.accounts.principals import ME, find_principal, user_acted
from wakeful.api.inputs import tidy_name
from wakeful.auth.callers import Caller, Place
from wakeful.conversations.models import Conversation, Execution
from wakeful.db import clock
from wakeful.errors import Forbidden, Unauthenticated


def token_for(execution: Execution) -> str:
    return _signer("execution").sign(f"{execution.id}.{execution.attempt}")


def keyed_token(conversation: Conversation, made_with: Key, expires_at: datetime) -> str:
    """Sign a token for one user. Erasing the user or revoking `made_with` also invalidates it."""
    return _signer("keyed").sign(f"{conversation.id}.{made_with.pk}.{expires_at.timestamp():.0f}")


def identify(bearer: str, *, even_if_ended: bool = False) -> Caller:
    if bearer.startswith(host.TOKEN_START):
        return _owner_on_the_host(bearer)
    if bearer.startswith(host.USER_TOKEN_START):
        return _agent_for_one_user(bearer)
    if not bearer.startswith(host.RUN_TOKEN_START):
        key = usable_key(bearer)
        return Caller(key.principal, lasting_key=key)
    execution_id, attempt = _parts_of(bearer, "execution")
    execution = Execution.objects.select_related("agent").filter(pk=execution_id).first()
    if not execution:
        raise Unauthenticated("This token's execution has been erased.")
    is_current = execution.attempt == int(attempt) and execution.status == Execution.Status.RUNNING
    # A database outage may have let the lease lapse, so the token lasts at least to the deadline.
    ends_at = max(execution.look_at or execution.deadline, execution.deadline)
    is_live = is_current and execution.agent.is_active and ends_at > clock.now()
    if not (is_live or even_if_ended):
        raise Unauthenticated("This token has expired with its execution.")
    execution.attempt = int(attempt)
    return Caller(execution.agent, execution, bearer)


def _owner_on_the_host(bearer: str) -> Caller:
    access = host.read_access(settings.WAKEFUL_HOME)
    if not (access and constant_time_compare(access.token, bearer)):
        raise Unauthenticated("This token is from another home, or from before a restart.")
    return Caller(Principal.objects.owner(), on_host=True)


def _agent_for_one_user(bearer: str) -> Caller:
    conversation_id, key_id, expiry = _parts_of(bearer, "keyed")
    if int(expiry) <= clock.now().timestamp():
        raise Unauthenticated("This token has expired. Its backend can make another.")
    found = Conversation.objects.open().filter(pk=conversation_id).select_related("lead").first()
    if not (found and found.lead and Key.objects.usable().filter(pk=key_id).exists()):
        raise Unauthenticated("This token's conversation has been erased, or its key revoked.")
    user_acted.send(Conversation, conversation_id=found.id)
    return Caller(found.lead, place=Place(found))


def _parts_of(bearer: str, salt: str) -> list[str]:
    try:
        return _signer(salt).unsign(bearer).split(".")
    except signing.BadSignature:
        raise Unauthenticated("This token is not one of ours.") from None


def _signer(salt: str) -> signing.Signer:
    return signing.Signer(salt=salt, sep=".")


def named_on_the_host(name: str) -> Caller:
    """Return the caller of a host command. Under a run's token, it can only be that run."""
    token = host.narrow_token()
    if not token:
        return Caller(find_principal(name))
    caller = identify(token)
    if tidy_name(name) not in (ME, caller.principal.name):
        raise Forbidden(f"WAKEFUL_TOKEN belongs to {caller.principal}, and can't act as others.")
    return caller
