from django.db import transaction
from rest_framework import serializers

from wakeful.accounts.models import Person, Principal
from wakeful.accounts.principals import NewName, lock_active, save_new
from wakeful.api.inputs import Data, Input, Zone
from wakeful.errors import Conflict


class ProfileInput(Input):
    """What people change about themselves."""

    timezone = Zone(required=False, allow_blank=True, help_text="Blank: the workspace's.")


class PersonChanges(ProfileInput):
    operator = serializers.BooleanField(required=False, source="is_operator")


class PersonInput(PersonChanges):
    name = NewName()


def add_person(data: Data) -> Person:
    return save_new(Person(**PersonInput.read(data)))


@transaction.atomic
def update_person(person: Principal, data: Data) -> Principal:
    changes = PersonChanges.read(data)
    lock_active(person)
    if changes.get("is_operator") is False and person.pk == Principal.objects.owner().pk:
        raise Conflict("The owner is always an operator.")
    for name, value in changes.items():
        setattr(person, name, value)
    person.save(update_fields=changes)
    return person


def update_profile(principal: Principal, data: Data) -> Principal:
    return update_person(principal, ProfileInput.read(data))
