"""Sources of events: managing them, and authenticating and parsing each kind's deliveries."""

import base64
import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from django.db import IntegrityError, transaction
from django.utils.crypto import constant_time_compare
from standardwebhooks import Webhook, WebhookVerificationError

from wakeful import exact_json
from wakeful.accounts.addresses import public_url
from wakeful.accounts.principals import NewName
from wakeful.api.bodies import is_deeper
from wakeful.api.inputs import Choice, Data, Input, Several, Text, tidy_name
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, NotFound, Unauthenticated, about, quote
from wakeful.events import HOOKS, queries
from wakeful.events.models import Source
from wakeful.runners.webhook import new_secret

Headers = Mapping[str, str]

DEEPEST = 64


class Delivery(NamedTuple):
    data: Any
    type: object = None
    id: str | None = None
    is_a_ping: bool = False


def from_github(secret: str, headers: Headers, body: bytes) -> Delivery:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    _check(constant_time_compare(headers.get("X-Hub-Signature-256", ""), expected), "signature")
    if body.startswith(b"payload="):  # GitHub's default content type is a form.
        body = parse_qs(body.decode("latin-1"), True)["payload"][0].encode()
    kind = headers.get("X-GitHub-Event")
    return Delivery(_read(body), kind, headers.get("X-GitHub-Delivery"), kind == "ping")


def from_gitlab(secret: str, headers: Headers, body: bytes) -> Delivery:
    _check(constant_time_compare(headers.get("X-Gitlab-Token", ""), secret), "token")
    data, named = _read(body), headers.get("X-Gitlab-Event", "").removesuffix(" Hook")
    return Delivery(data, _field(data, "object_kind") or named, _id_in(headers))


def from_standard(secret: str, headers: Headers, body: bytes) -> Delivery:
    try:
        Webhook(secret).verify(body, dict(headers))
    except json.JSONDecodeError:
        pass  # `verify` parses only after the signature has passed. `_read` reports the error.
    except (WebhookVerificationError, ValueError, OverflowError, RecursionError):
        _check(False, "signature or timestamp")
    data = _read(body)
    return Delivery(data, _field(data, "type"), headers.get("webhook-id"))


def from_anyone(secret: str, headers: Headers, body: bytes) -> Delivery:
    """Accept a delivery without a signature: the secret address is the only authentication."""
    return Delivery(_read(body), None, _id_in(headers))


SENDERS: dict[str, Callable[[str, Headers, bytes], Delivery]] = {
    Source.Kind.GITHUB: from_github,
    Source.Kind.GITLAB: from_gitlab,
    Source.Kind.STANDARD: from_standard,
    Source.Kind.PLAIN: from_anyone,
}


def name_of(source: Source, delivery: Delivery) -> str:
    """Return the event's name. Characters that a name may not have are replaced, not refused."""
    type = delivery.type if isinstance(delivery.type, str) else ""
    word = re.sub(r"[^\w.:/-]+", "_", type[:100].strip().lower())
    return f"{source.name}.{word}" if word else source.name


def _check(is_right: bool, what: str) -> None:
    if not is_right:
        raise Unauthenticated(f"Its {what} is missing or wrong. Use this source's own secret.")


def _read(body: bytes) -> Any:
    """Parse a body. Unlike REST, allow duplicate keys, since we can't ask a sender to fix them."""
    too_deep = Invalid(f"The JSON is nested too deeply: the limit is {DEEPEST} levels.")
    try:
        data = exact_json.loads(body) if body.strip() else {}
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {str(error)[:200]}.") from None
    if is_deeper(data, DEEPEST):
        raise too_deep
    return data


def _field(data: Any, name: str) -> object:
    return data.get(name) if isinstance(data, dict) else None


def _id_in(headers: Headers) -> str | None:
    return headers.get("Idempotency-Key") or headers.get("webhook-id")


def conversations_field(help_text: str) -> Several:
    return Several(child=Text(), required=False, max_length=100, help_text=help_text)


class SourceInput(Input):
    name = NewName()
    kind = Choice(Source.Kind.values)
    join = conversations_field("The conversations that receive its events, by id or name.")
    secret = Text(
        required=False,
        max_length=200,
        help_text="The webhook secret, if the sending service chooses it.",
    )


class SourceChanges(Input):
    join = conversations_field("Conversations that start receiving the source's events.")
    leave = conversations_field("Conversations that stop receiving the source's events.")


class NewSource(NamedTuple):
    source: Source
    url: str
    """The source's address. It is shown only once, since only its digest is stored."""


def add_source(data: Data) -> NewSource:
    values, token = SourceInput.read(data), secrets.token_hex(24)
    source = Source(name=values["name"], kind=values["kind"], digest=_digest(token))
    source.secret, source.created_at = _secret(source.kind, values.get("secret")), clock.now()
    try:
        with transaction.atomic():
            source.save()
            source.conversations.set(_conversations(values.get("join", []), "join"))
    except IntegrityError:
        remedy = "For a new address and secret, remove it and add it again."
        raise Conflict(f"There is already a source called {source}. {remedy}") from None
    return NewSource(source, f"{public_url()}{HOOKS}{token}")


@transaction.atomic
def update_source(source: Source, data: Data) -> Source:
    changes = SourceChanges.read(data)
    source.conversations.add(*_conversations(changes.get("join", []), "join"))
    source.conversations.remove(*_conversations(changes.get("leave", []), "leave"))
    return source


def find_source(name: str) -> Source:
    if source := Source.objects.filter(name=tidy_name(name)).first():
        return source
    raise NotFound(f"There is no source {quote(name)}.")


def source_at(token: str) -> Source:
    if source := queries.source_with(_digest(token)):
        return source
    raise NotFound("No source has this address.")


def source_of(event_name: str) -> Source | None:
    """Return the source for which this event name is reserved, if any."""
    return Source.objects.filter(name=event_name.partition(".")[0]).first()


def _secret(kind: str, given: str | None) -> str:
    if kind == Source.Kind.PLAIN:
        if given:
            raise Invalid("A plain source signs nothing: its address is its secret.", "secret")
        return ""
    if kind != Source.Kind.STANDARD:
        return given or secrets.token_hex(24)
    secret = given or new_secret()
    try:
        is_usable = bool(base64.b64decode(secret.removeprefix("whsec_") + "=="))
    except ValueError:
        is_usable = False
    if not is_usable:
        raise Invalid("A Standard Webhooks secret is whsec_ and then base64.", "secret")
    return secret


def _conversations(references: list[str], field: str) -> list[Conversation]:
    with about(field):
        return [Conversation.objects.open().filter(key=None).find(each) for each in references]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
