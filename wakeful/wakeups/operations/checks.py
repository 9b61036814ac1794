"""Adding and removing the checks that a wake-up's `check` option names. Only operators may."""

from django.db import IntegrityError, transaction
from django.db.models import Q

from wakeful.accounts.principals import NewName
from wakeful.accounts.programs import CommandLine
from wakeful.api.inputs import Address, Choice, Data, Input, Values
from wakeful.errors import Conflict, Invalid
from wakeful.wakeups.models import Precheck, Wakeup
from wakeful.words import listed


class CheckInput(Input):
    name = NewName()
    url = Address(
        required=False,
        help_text="The URL to GET. The check passes on 2xx, and does not on 404, 410 or 412.",
    )
    wake_on = Choice(
        Precheck.WakeOn.values,
        required=False,
        help_text="Wake the agent when the check passes (default), or when its output changes.",
    )


class HostCheckInput(CheckInput):
    command = CommandLine(required=False)


def add_check(data: Data, on_host: bool = False) -> Precheck:
    values: Values = (HostCheckInput if on_host else CheckInput).read(data)
    if ("url" in values) == ("command" in values):
        raise Invalid("A check has a URL or, if it is added on the host, a command.", "url")
    try:
        with transaction.atomic():
            return Precheck.objects.create(**values)
    except IntegrityError:
        raise Conflict(f"There is already a check called {values['name']}.") from None


def remove_check(check: Precheck) -> None:
    uses_it = Q(precheck=check) | Q(proposal__fields__check__to=check.name)
    if users := list(Wakeup.objects.all().active().filter(uses_it)[:5]):
        raise Conflict(f"{check} is the check of {listed(users)}. End those first.")
    check.delete()
