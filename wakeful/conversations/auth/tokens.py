"""Bearer values: a lasting key, or a token that works while one attempt at an execution runs."""

from django.conf import settings
from django.core import signing
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from wakeful import host
from wakeful.accounts.keys import holder_of
from wakeful.accounts.models import Principal
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import Unauthenticated

START = "exe_"


def token_for(execution: Execution) -> str:
    return _signer().sign(f"{execution.id}.{execution.attempt}")


def identify(bearer: str, *, even_if_ended: bool = False) -> Caller:
    if bearer.startswith(host.TOKEN_START):
        return _owner_on_the_host(bearer)
    if not bearer.startswith(START):
        return Caller(holder_of(bearer))
    try:
        execution_id, attempt = _signer().unsign(bearer).split(".")
        execution = Execution.objects.select_related("agent").get(pk=execution_id)
    except (signing.BadSignature, Execution.DoesNotExist):
        raise Unauthenticated("This token is not one of ours.") from None
    is_current = execution.attempt == int(attempt) and execution.status == Execution.Status.RUNNING
    is_live = is_current and execution.look_at is not None and execution.look_at > timezone.now()
    if not (is_live or even_if_ended):
        raise Unauthenticated("This token has expired with its execution.")
    execution.attempt = int(attempt)
    return Caller(execution.agent, execution)


def _owner_on_the_host(bearer: str) -> Caller:
    access = host.read_access(settings.WAKEFUL_HOME)
    if not (access and constant_time_compare(access.token, bearer)):
        raise Unauthenticated("This token is from another home, or from before a restart.")
    return Caller(Principal.objects.owner(), on_host=True)


def _signer() -> signing.Signer:
    return signing.Signer(salt="execution", sep=".")
