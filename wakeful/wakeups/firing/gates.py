"""Guards that are slow. A worker asks them, outside any transaction."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar

from wakeful.db import clock
from wakeful.wakeups.due_times import DueTime
from wakeful.wakeups.firing.guards import Fail, Stop
from wakeful.wakeups.models import Wakeup

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GateResult:
    """What the gates have made of one due time."""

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
        """This is asked inside the firing transaction, so it must be pure."""

    @abstractmethod
    async def ask(self, due: DueTime, so_far: GateResult) -> GateResult:
        """After a crash, a gate may be asked again about the same due time."""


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
