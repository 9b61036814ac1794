"""All that a kind of wake-up may decide for itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster, Seat
from wakeful.db.ids import tidy_id
from wakeful.errors import NotFound, quote
from wakeful.wakeups.guards import Guard
from wakeful.wakeups.models import Status, Wakeup, WakeupQuerySet

W = TypeVar("W", bound=Wakeup)


class Policy(ABC, Generic[W]):
    model: type[W]
    id_prefix: ClassVar[str]

    guards: ClassVar[Sequence[Guard]] = ()
    """Asked in order before each posting. The first verdict stands."""

    needs_approval: ClassVar[bool] = True
    """Whether the permission mode covers it, when an agent sets it."""

    awaits_execution: ClassVar[bool] = False
    """Whether it is `firing` until its execution ends, and shares that one's fate."""

    gives_up_as: ClassVar[Status] = Status.FAILED
    """Its status after too many failed deliveries."""

    @abstractmethod
    def label(self, wakeup: Wakeup) -> str:
        """What its message starts with."""

    @abstractmethod
    def visible_to(self, caller: Caller) -> WakeupQuerySet[W]: ...

    @abstractmethod
    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        """Raises Forbidden. The caller can see it."""

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Seat]:
        return roster.responders(wakeup.mentions)

    def discussion_seconds(self, wakeup: Wakeup) -> int | None:
        """Set if its message counts as a person's."""
        return None

    def find(self, among: WakeupQuerySet[W], wakeup_id: str) -> W:
        if wakeup := among.filter(pk=tidy_id(wakeup_id)).first():
            return wakeup
        raise NotFound(f"There is no {self.model.KIND} {quote(wakeup_id)}.")


POLICIES: dict[str, Policy[Wakeup]] = {}


def register(policy: Policy[W]) -> Policy[W]:
    POLICIES[policy.model.KIND] = policy  # type: ignore[assignment]
    return policy


def policy_of(wakeup: Wakeup) -> Policy[Wakeup]:
    return POLICIES[wakeup.kind]
