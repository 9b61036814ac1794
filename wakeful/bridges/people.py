"""Linking a chat service's users to people. Names prove nothing, so a link needs an operator."""

import hashlib
import re
import secrets
from datetime import timedelta
from itertools import count

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.models import Principal
from wakeful.accounts.principals import add_person
from wakeful.bridges.base import Service
from wakeful.bridges.models import LinkCode, User
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid

CODE_LASTS = timedelta(days=1)
LINKING = re.compile(r"(?:[!/]?(?:link|start):?\s+)?`?([0-9a-f]{20})`?\.?", re.IGNORECASE)


def person_of(service: Service, user_id: str) -> Principal | None:
    """Return the user's person, or None for a stranger or a person who has been removed."""
    if not service.may_use(user_id):
        return None
    users = User.objects.filter(service=service.name, user_id=user_id).select_related("person")
    user = users.first()
    if not user and (name := service.name_for(user_id)) is not None:
        user = _add(service, user_id, name)
    return user.person if user and user.person.is_active else None


@transaction.atomic
def link(service: Service, user_id: str, person: Principal) -> None:
    """Link a user to a person. In a service with link codes, this replaces their earlier link."""
    users = User.objects.filter(service=service.name)
    known = users.filter(user_id=user_id, person__is_active=True).first()
    if known and known.person_id != person.pk:
        undo = f"{service.name} link --remove" if service.takes_codes else "user remove"
        raise Conflict(f"{user_id} is {known.person}. First run `wakeful {undo} {known.person}`.")
    before = users.filter(person=person).values_list("user_id", flat=True).first()
    if before not in (None, user_id) and not service.takes_codes:
        raise Conflict(f"{person} is {before} already.")
    (users.filter(user_id=user_id) | users.filter(person=person)).delete()
    User.objects.create(service=service.name, user_id=user_id, person=person)
    audit.record("person", person.name, "linked", {service.name: before}, {service.name: user_id})


@transaction.atomic
def new_code(service: Service, person: Principal) -> str:
    """Create a link code for the person, invalidating any earlier one."""
    LinkCode.objects.filter(service=service.name, person=person).delete()
    code, ends = secrets.token_hex(10), clock.now() + CODE_LASTS
    LinkCode.objects.create(
        digest=_digest(code), service=service.name, person=person, expires_at=ends
    )
    return code


def code_in(service: Service, text: str) -> LinkCode | None:
    found = LINKING.fullmatch(text)
    if not found:
        return None
    codes = LinkCode.objects.filter(service=service.name, person__is_active=True)
    return codes.filter(digest=_digest(found[1])).select_related("person").first()


@transaction.atomic
def redeem(service: Service, code: LinkCode, user_id: str) -> None:
    if code.expires_at < clock.now():
        raise Conflict("That code has expired. Ask an operator for a new one.")
    with audit.coming_by("chat", lambda: code.person_id):
        link(service, user_id, code.person)
    code.delete()


def _digest(code: str) -> str:
    return hashlib.sha256(code.lower().encode()).hexdigest()


@transaction.atomic
def _add(service: Service, user_id: str, name: str) -> User:
    stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:50].strip("-")
    for number in count(1):
        try:
            person = add_person({"name": stem if number == 1 else f"{stem or 'user'}-{number}"})
            break
        except (Conflict, Invalid):
            continue
    return User.objects.create(service=service.name, user_id=user_id, person=person)
