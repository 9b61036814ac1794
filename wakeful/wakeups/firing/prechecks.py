"""The gate that asks a wake-up's check before an agent is woken."""

import hashlib
from dataclasses import replace
from pathlib import Path

from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import storable
from wakeful.db.threads import in_thread
from wakeful.git import folder_at
from wakeful.runners.probes import Broken
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.gates import Gate, GateResult
from wakeful.wakeups.firing.guards import Fail, Skip
from wakeful.wakeups.models import Cause, Precheck, Wakeup
from wakeful.wakeups.models.precheck import CHECK_SECONDS

OUTPUT_SHOWN = 8000


class CheckGate(Gate):
    rank = 20
    seconds = CHECK_SECONDS

    def applies(self, due: DueTime) -> bool:
        """A nag or a snooze repeats a firing that has passed the check already."""
        return bool(due.wakeup.precheck_id) and due.cause not in (Cause.NAG, Cause.SNOOZE)

    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        wakeup = due.wakeup
        check = await in_thread(lambda: Precheck.objects.get(pk=wakeup.precheck_id or 0))
        folder = await in_thread(lambda: _folder_of(wakeup))
        try:
            passed, output = await check.as_probe(folder).ask()
        except Broken as error:
            return replace(so_far, verdict=Fail(storable(f"Its check {check} is broken: {error}")))
        digest = hashlib.sha256(f"{passed} {output.strip()}".encode(errors="replace")).hexdigest()
        so_far = replace(so_far, check_digest=digest)
        if check.wake_on == Precheck.WakeOn.CHANGE and digest == wakeup.check_digest:
            skip = Skip(f"The output of its check {check} was as before.", is_by_its_check=True)
            return replace(so_far, verdict=skip)
        if check.wake_on == Precheck.WakeOn.PASS and not passed:
            skip = Skip(f"Its check {check} did not pass.", is_by_its_check=True, all_is_well=True)
            return replace(so_far, verdict=skip)
        shown = storable(output[:OUTPUT_SHOWN]) + ("\n[Cut.]" if output[OUTPUT_SHOWN:] else "")
        return replace(so_far, text=f"{so_far.text}\n\nOutput of the check {check}:\n{shown}")


def _folder_of(wakeup: Wakeup) -> Path | None:
    place = Conversation.objects.get(pk=wakeup.conversation_id).directory
    return folder_at(Path(place), wakeup.origin) if place else None
