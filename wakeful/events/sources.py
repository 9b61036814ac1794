"""Adding, changing and removing sources, which is for operators."""

import base64
import hashlib
import secrets
from typing import NamedTuple

from django.db import IntegrityError, transaction

from wakeful.accounts.addresses import public_url
from wakeful.accounts.principals import NewName
from wakeful.api.inputs import Choice, Data, Input, Several, Text, tidy_name
from wakeful.conversations.models import Conversation
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, NotFound, about, quote
from wakeful.events import HOOKS, queries
from wakeful.events.models import Source
from wakeful.runners.webhook import new_secret


def conversations_field(help_text: str) -> Several:
    return Several(child=Text(), required=False, max_length=100, help_text=help_text)


class SourceInput(Input):
    name = NewName()
    kind = Choice(Source.Kind.values)
    join = conversations_field("The conversations that hear it, by id or name.")
    secret = Text(required=False, max_length=200, help_text="If its sender chooses the secret.")


class SourceChanges(Input):
    join = conversations_field("Further conversations that hear it.")
    leave = conversations_field("Conversations that no longer hear it.")


class NewSource(NamedTuple):
    source: Source
    url: str
    """It is shown this once: only its digest is stored."""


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
    """The source for which this name is reserved."""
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
