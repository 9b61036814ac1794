"""Guards that are slow. A worker asks them, outside any transaction."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar

from wakeful.wakeups.occasions import Occasion
from wakeful.wakeups.verdicts import Fail, Stop

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clearance:
    """What the gates have made of one due time."""

    as_of: datetime
    text: str
    verdict: Stop | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    """To the wake-up's progress."""


class Gate(ABC):
    rank: ClassVar[int]
    """The lowest is asked first."""

    seconds: ClassVar[int]
    """The longest that it takes."""

    @abstractmethod
    def applies(self, occasion: Occasion) -> bool:
        """Asked in the firing transaction, so it is pure."""

    @abstractmethod
    async def ask(self, occasion: Occasion, so_far: Clearance) -> Clearance:
        """After a crash it may be asked again about the same time."""


GATES: list[Gate] = []


def add_gate(gate: Gate) -> None:
    GATES[:] = sorted([*GATES, gate], key=lambda each: each.rank)


def gates_of(occasion: Occasion) -> list[Gate]:
    return [gate for gate in GATES if gate.applies(occasion)]


async def pass_gates(occasion: Occasion) -> Clearance:
    clearance = Clearance(occasion.now, occasion.wakeup.text)
    for gate in gates_of(occasion):
        try:
            clearance = await gate.ask(occasion, clearance)
        except Exception as error:
            logger.exception("A gate of %s raised", occasion.wakeup)
            return replace(clearance, verdict=Fail(f"A gate raised {type(error).__name__}."))
        if clearance.verdict:
            break
    return clearance
