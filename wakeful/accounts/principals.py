"""Finding, adding and changing people and agents by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.dispatch import Signal
from rest_framework import serializers

from wakeful.accounts import audit, queries
from wakeful.accounts.models import Agent, Person, Principal, Team
from wakeful.accounts.models.principal import SYSTEM
from wakeful.api.inputs import Data, Input, Name, Zone, tidy_name
from wakeful.errors import Conflict, NotFound, quote

# These are signals because this package may not import the wake-ups, which react to them.

zone_changed = Signal()
"""Sent inside the transaction, with `zone` (a name) and a `person` or a user's `conversation`."""

user_acted = Signal()
"""Sent when a product user's token is used, with the user's `conversation_id`."""

P = TypeVar("P", bound=Principal)

NAME = r"[^\W_](?:[\w-]{0,62}[^\W_])?"
ME = "me"
"""This name means the owner on the command line, and the calling agent in the routes for users."""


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
    """Wrap a save under a new name, or raise Conflict. People, agents and teams share names."""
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
    """Return the people and agents with these names. A team's name stands for its agents."""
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
    """Lock the principals against removal until the commit. Raise Conflict if one is removed."""
    rows = queries.lock_active([each.pk for each in principals]) if principals else []
    active = {id for (id,) in rows}
    for each in principals:
        if each.pk not in active:
            raise Conflict(f"{each} has been removed.")


class ProfileInput(Input):
    """The settings that you can change in your own profile."""

    timezone = Zone(
        required=False, allow_blank=True, help_text="Your time zone. Blank uses the workspace's."
    )


class PersonChanges(ProfileInput):
    operator = serializers.BooleanField(required=False, source="is_operator")
    read_only = serializers.BooleanField(required=False)  # type: ignore[assignment]


class PersonInput(PersonChanges):
    name = NewName()


@transaction.atomic
def add_person(data: Data) -> Person:
    person = save_new(Person(**PersonInput.read(data)))
    audit.record("person", person.name, "added", after=_facts_of(person))
    return person


@transaction.atomic
def update_person(person: Principal, data: Data) -> Principal:
    changes = PersonChanges.read(data)
    lock_active(person)
    is_demoted = changes.get("is_operator") is False or changes.get("read_only")
    if is_demoted and person.pk == Principal.objects.owner().pk:
        raise Conflict("The owner is always an operator, and never read-only.")
    before = _facts_of(Principal.objects.get(pk=person.pk))
    for name, value in changes.items():
        setattr(person, name, value)
    person.save(update_fields=changes)
    audit.record(person.kind, person.name, "changed", before, _facts_of(person))
    if person.timezone != before["timezone"] and "timezone" in changes:
        zone_changed.send(Principal, zone=person.zone_name, person=person)
    return person


def update_profile(principal: Principal, data: Data) -> Principal:
    return update_person(principal, ProfileInput.read(data))


def _facts_of(person: Principal) -> audit.Facts:
    return {
        "operator": person.is_operator,
        "read_only": person.read_only,
        "timezone": person.timezone,
    }
