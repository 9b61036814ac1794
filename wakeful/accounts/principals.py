"""What people and agents have in common: a name, being found by it, and being removed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.utils import timezone
from rest_framework import serializers

from wakeful.accounts.models import Agent, Person, Principal, Team
from wakeful.accounts.signals import principal_removed
from wakeful.api.inputs import Name, tidy_name
from wakeful.errors import Conflict, NotFound, quote

P = TypeVar("P", bound=Principal)

NAME = r"[^\W_](?:[\w-]{0,62}[^\W_])?"
ME = "me"
"""On the command line, the owner."""
SYSTEM = "wakeful"
"""The author of notices."""


class NewName(Name):
    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if name in (ME, SYSTEM):
            raise serializers.ValidationError(f"{name} is reserved. Choose another name.")
        if not re.fullmatch(NAME, name):
            raise serializers.ValidationError(
                "A name is up to 64 letters and digits, with - or _ between them."
            )
        return name


@contextmanager
def claiming(name: str) -> Iterator[None]:
    """Save something under a new name. People, agents and teams are all mentioned by theirs."""
    taken = Conflict(f"The name {name} is taken.")
    if Principal.objects.filter(name=name).exists() or Team.objects.filter(name=name).exists():
        raise taken
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise taken from None


def save_new(principal: P) -> P:
    principal.set_unusable_password()
    with claiming(principal.name):
        principal.save()
    return principal


def find_principal(name: str) -> Principal:
    return _find(Principal, name, "person or agent")


def find_person(name: str) -> Person:
    return _find(Person, name, "person")


def find_agent(name: str) -> Agent:
    return _find(Agent, name, "agent")


def _find(model: type[P], name: str, noun: str) -> P:
    wanted = Principal.objects.owner().name if tidy_name(name) == ME else tidy_name(name)
    if found := model.objects.active().filter(name=wanted).first():
        return found
    raise NotFound(f"There is no {noun} called {quote(name)}.")


@transaction.atomic
def remove_principal(principal: Principal) -> None:
    """Its history stays, under a name that frees the old one."""
    if not principal.is_active:
        return
    if principal.pk == Principal.objects.owner().pk:
        raise Conflict("The owner can't be removed: every agent's home is with them.")
    if team := Team.objects.filter(coordinator=principal.pk).first():
        raise Conflict(f"{principal} coordinates {team}. Give that team another coordinator first.")
    Team.members.through.objects.filter(agent=principal.pk).delete()
    principal_removed.send(Principal, principal=principal)
    principal.keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    name = f"{principal.name}~{principal.pk}"
    Principal.objects.filter(pk=principal.pk).update(is_active=False, name=name)
