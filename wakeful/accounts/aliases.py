"""Operations on model aliases. Callers must allow only operators and host commands."""

from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from rest_framework import serializers

from wakeful.accounts.models import Agent, ModelAlias
from wakeful.api.inputs import Address, Amount, Data, Input, Name, Text, tidy_name
from wakeful.errors import Conflict, NotFound, quote
from wakeful.words import listed


class KeyVariable(Text):
    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data).removeprefix("$")
        # The error doesn't quote the value, which may well be the key itself.
        if not (name.isascii() and name.isidentifier() and name.isupper()):
            raise serializers.ValidationError(
                "Send the name of an environment variable, in capitals, not the key itself."
            )
        if name.startswith("WAKEFUL_"):
            raise serializers.ValidationError("Wakeful's own settings are sent to no endpoint.")
        return name


class AliasChanges(Input):
    endpoint = Address(required=False)
    model = Text(required=False, max_length=200)
    key_variable = KeyVariable(required=False, allow_blank=True, max_length=100)
    input_price = Amount(required=False, allow_null=True, min_value=0)
    output_price = Amount(required=False, allow_null=True, min_value=0)


class AliasInput(AliasChanges):
    name = Name()
    endpoint = Address()
    model = Text(max_length=200)


def add_alias(data: Data) -> ModelAlias:
    values = AliasInput.read(data)
    try:
        with transaction.atomic():
            return ModelAlias.objects.create(**values)
    except IntegrityError:
        raise Conflict(f"There is already a model alias {quote(values['name'])}.") from None


def update_alias(alias: ModelAlias, data: Data) -> ModelAlias:
    ModelAlias.objects.filter(pk=alias.pk).update(**AliasChanges.read(data))
    alias.refresh_from_db()
    return alias


def remove_alias(alias: ModelAlias) -> None:
    if users := list(Agent.objects.active().filter(model=alias)):
        raise Conflict(f"{alias} is the model of {listed(users)}. Give them another first.")
    Agent.objects.filter(model=alias).update(model=None)
    alias.delete()


def find_alias(name: str) -> ModelAlias:
    if alias := ModelAlias.objects.filter(name=tidy_name(name)).first():
        return alias
    known = list(ModelAlias.objects.values_list("name", flat=True)[:20])
    hint = f"Use {listed(known, 'or')}." if known else "`wakeful model add` makes one."
    raise NotFound(f"There is no model alias {quote(name)}. {hint}")


def default_alias() -> ModelAlias | None:
    return ModelAlias.objects.filter(name=tidy_name(settings.WAKEFUL_DEFAULT_MODEL)).first()
