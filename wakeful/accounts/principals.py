"""What people and agents have in common: a name, and being found by it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from rest_framework import serializers

from wakeful.accounts import queries
from wakeful.accounts.models import Agent, Person, Principal, Team
from wakeful.accounts.models.principal import SYSTEM
from wakeful.api.inputs import Name, tidy_name
from wakeful.errors import Conflict, NotFound, quote

P = TypeVar("P", bound=Principal)

NAME = r"[^\W_](?:[\w-]{0,62}[^\W_])?"
ME = "me"
"""On the command line, the owner. In the routes for a product's users, the calling agent."""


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


def find_team(name: str) -> Team:
    if team := Team.objects.filter(name=tidy_name(name)).first():
        return team
    raise NotFound(f"There is no team called {quote(name)}.")


def principals_called(*names: str) -> list[Principal]:
    """Each name is of one person or agent, or of a team, which stands for its agents."""
    tidy = [tidy_name(name) for name in names]
    found = {each.name: [each] for each in Principal.objects.active().filter(name__in=tidy)}
    found |= {team.name: list(team.agents) for team in Team.objects.filter(name__in=tidy)}
    return [each for name in names for each in found.get(tidy_name(name)) or [find_principal(name)]]


def _find(model: type[P], name: str, noun: str) -> P:
    wanted = Principal.objects.owner().name if tidy_name(name) == ME else tidy_name(name)
    if found := model.objects.active().filter(name=wanted).first():
        return found
    raise NotFound(f"There is no {noun} called {quote(name)}.")


def lock_active(*principals: Principal) -> None:
    """Keep them from being removed until the commit, or refuse if one has been."""
    active = queries.lock_active([each.pk for each in principals]) if principals else []
    if removed := {each.pk for each in principals} - {id for (id,) in active}:
        raise Conflict(f"{next(e for e in principals if e.pk in removed)} has been removed.")
