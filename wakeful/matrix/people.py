"""Who may use the bot, and which person each of them is."""

import re
from itertools import count

from django.conf import settings
from django.db import transaction

from wakeful.accounts.models import Principal
from wakeful.accounts.people import add_person
from wakeful.errors import Conflict, Invalid, quote
from wakeful.matrix.models import User

USER_ID = re.compile(r"@[^\s:]+:\S+")


def is_allowed(user_id: str) -> bool:
    allowed = {each.lower() for each in settings.WAKEFUL_MATRIX_ALLOWED}
    return not allowed.isdisjoint({user_id.lower(), user_id.partition(":")[2].lower()})


def person_of(user_id: str) -> Principal | None:
    """Made at first sight. None if they are not allowed, or an operator has removed them."""
    if not is_allowed(user_id):
        return None
    user = User.objects.filter(pk=user_id).select_related("person").first() or _add(user_id)
    return user.person if user.person.is_active else None


def link(user_id: str, person: Principal) -> None:
    """Only an operator can say that a Matrix user is someone known: names prove nothing."""
    if not USER_ID.fullmatch(user_id := user_id.strip()) or len(user_id) > 255:
        raise Invalid(f"{quote(user_id)} is no Matrix user. Write it like @ada:example.org.")
    if other := User.objects.filter(person=person).exclude(pk=user_id).first():
        raise Conflict(f"{person} is {other} already.")
    if (known := User.objects.filter(pk=user_id).first()) and known.person.is_active:
        if known.person_id != person.pk:
            raise Conflict(
                f"{user_id} is {known.person}. Run `wakeful user remove` for them first."
            )
        return
    User(user_id=user_id, person=person).save()


@transaction.atomic
def _add(user_id: str) -> User:
    stem = "-".join(re.findall(r"[a-z0-9]+", user_id.partition(":")[0].lower()))[:50].strip("-")
    for number in count(1):
        try:
            person = add_person({"name": stem if number == 1 else f"{stem or 'user'}-{number}"})
            break
        except (Conflict, Invalid):
            continue
    return User.objects.create(user_id=user_id, person=person)
