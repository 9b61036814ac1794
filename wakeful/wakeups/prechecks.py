"""Checks: defining them, which is for operators, and asking them before an agent is woken."""

import hashlib
from dataclasses import replace

from django.db import IntegrityError, transaction
from django.db.models import Q

from wakeful.accounts.principals import NewName
from wakeful.accounts.programs import CommandLine
from wakeful.api.inputs import Address, Choice, Data, Input, Values, tidy_name
from wakeful.conversations.texts import storable
from wakeful.db.threads import in_thread
from wakeful.errors import Conflict, Invalid, NotFound, quote
from wakeful.runners.probes import Broken
from wakeful.timing.words import listed
from wakeful.wakeups.gates import Clearance, Gate, add_gate
from wakeful.wakeups.models import Cause, Precheck, Wakeup
from wakeful.wakeups.models.precheck import CHECK_SECONDS
from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.verdicts import Fail, Skip

OUTPUT_SHOWN = 8000


class CheckInput(Input):
    name = NewName()
    url = Address(required=False, help_text="Fetched with GET. 2xx passes; 404, 410, 412 don't.")
    wake_on = Choice(Precheck.WakeOn.values, required=False, help_text="Default: pass.")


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
    # An edit that awaits approval may yet be undone, which brings its old check back.
    uses_it = Q(precheck=check) | Q(replaced__precheck_id=check.pk)
    if users := list(Wakeup.objects.all().active().filter(uses_it)[:5]):
        raise Conflict(f"{check} is the check of {listed(users)}. End those first.")
    check.delete()


def find_check(name: str) -> Precheck:
    if check := Precheck.objects.filter(name=tidy_name(name)).first():
        return check
    known = list(Precheck.objects.all()[:20])
    hint = f"Use {listed(known, 'or')}." if known else "`wakeful precheck add` makes one."
    raise NotFound(f"There is no check {quote(name)}. {hint}")


class CheckGate(Gate):
    rank = 20
    seconds = CHECK_SECONDS

    def applies(self, occasion: Occasion) -> bool:
        """A nag or a snooze repeats what has passed already."""
        return bool(occasion.wakeup.precheck_id) and occasion.cause not in (Cause.NAG, Cause.SNOOZE)

    async def ask(self, occasion: Occasion, so_far: Clearance) -> Clearance:
        wakeup = occasion.wakeup
        check = await in_thread(lambda: Precheck.objects.get(pk=wakeup.precheck_id or 0))
        try:
            passed, output = await check.as_probe().ask()
        except Broken as error:
            return replace(so_far, verdict=Fail(storable(f"Its check {check} is broken: {error}")))
        digest = hashlib.sha256(f"{passed} {output.strip()}".encode(errors="replace")).hexdigest()
        so_far = replace(so_far, changes=so_far.changes | {"check_digest": digest})
        if check.wake_on == Precheck.WakeOn.CHANGE and digest == wakeup.check_digest:
            return replace(so_far, verdict=Skip(f"The output of its check {check} was as before."))
        if check.wake_on == Precheck.WakeOn.PASS and not passed:
            return replace(so_far, verdict=Skip(f"Its check {check} did not pass."))
        shown = storable(output[:OUTPUT_SHOWN]) + ("\n[Cut.]" if output[OUTPUT_SHOWN:] else "")
        return replace(so_far, text=f"{so_far.text}\n\nOutput of the check {check}:\n{shown}")


add_gate(CheckGate())
