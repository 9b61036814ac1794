"""Gates: slow guards, such as a check, which a worker asks outside any transaction."""

import hashlib
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import storable
from wakeful.db import clock
from wakeful.db.connections import in_thread
from wakeful.git import folder_at
from wakeful.runners.probes import Broken
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.guards import Fail, Skip, Stop
from wakeful.wakeups.models import Cause, Precheck, Wakeup
from wakeful.wakeups.models.options import CHECK_SECONDS

logger = logging.getLogger(__name__)

OUTPUT_SHOWN = 8000


@dataclass(frozen=True)
class GateResult:
    """The gates' combined result for one due time."""

    as_of: datetime
    text: str
    verdict: Stop | None = None
    check_digest: str | None = None


class Gate(ABC):
    rank: ClassVar[int]
    """Gates are asked in order of rank, lowest first."""

    seconds: ClassVar[int]
    """The longest that the gate takes to answer."""

    @abstractmethod
    def applies(self, due: DueTime) -> bool:
        """Return whether to ask this gate. It must be pure: it runs in the firing transaction."""

    @abstractmethod
    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        """Return the result with this gate's answer. A crash may repeat the call for a due time."""


GATES: list[Gate] = []


def add_gate(gate: Gate) -> None:
    GATES[:] = sorted([*GATES, gate], key=lambda each: each.rank)


def gates_of(due: DueTime) -> list[Gate]:
    return [gate for gate in GATES if gate.applies(due)]


async def ask_gates_about(due: DueTime) -> GateResult:
    result = GateResult(due.now, due.wakeup.text)
    for gate in gates_of(due):
        try:
            result = await gate.ask(due, result)
        except Exception as error:
            return replace(result, verdict=failure_of_gates(due.wakeup, error).verdict)
        if result.verdict:
            break
    return result


def failure_of_gates(wakeup: Wakeup, error: Exception) -> GateResult:
    logger.error("A gate raised", exc_info=error, extra={"ids": {"wakeup": wakeup.id}})
    return GateResult(clock.now(), wakeup.text, Fail(f"A gate raised {type(error).__name__}."))


class CheckGate(Gate):
    rank = 20
    seconds = CHECK_SECONDS

    def applies(self, due: DueTime) -> bool:
        """Exempt nags and snoozes, which repeat a firing that has already passed the check."""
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
