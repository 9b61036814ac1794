from django.db import transaction
from rest_framework import serializers

from wakeful.accounts import audit
from wakeful.accounts.models import Person, Principal
from wakeful.accounts.principals import NewName, lock_active, save_new
from wakeful.accounts.signals import zone_changed
from wakeful.api.inputs import Data, Input, Zone
from wakeful.errors import Conflict


class ProfileInput(Input):
    """What people change about themselves."""

    timezone = Zone(required=False, allow_blank=True, help_text="Blank: the workspace's.")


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
