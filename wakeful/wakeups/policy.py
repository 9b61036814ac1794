"""All that a kind of wake-up may decide for itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import Q
from rest_framework.serializers import Serializer

from wakeful.accounts.models import ToolGroup
from wakeful.conversations.attendants import ATTENDANTS, Attendant
from wakeful.conversations.callers import Caller
from wakeful.conversations.rosters import Roster, Seat
from wakeful.db.ids import tidy_id
from wakeful.errors import Conflict, Forbidden, NotFound, OverLimit, quote
from wakeful.timing.words import listed
from wakeful.wakeups.guards import Guard
from wakeful.wakeups.models import Status, Wakeup, WakeupQuerySet

W = TypeVar("W", bound=Wakeup)


class Policy(ABC, Generic[W]):
    model: type[W]
    id_prefix: ClassVar[str]

    id_length: ClassVar[int] = 10
    serializer: ClassVar[type[Serializer[Any]]]

    guards: ClassVar[Sequence[Guard]]
    """Asked in order before each posting. The first verdict stands."""

    category: ClassVar[str]
    """What its executions are called in a chart."""
    attendant: ClassVar[Attendant] = Attendant()
    needs_approval: ClassVar[bool] = True
    """Whether the permission mode covers it, when an agent sets it."""

    awaits_execution: ClassVar[bool] = False
    """Whether it is `firing` until its execution ends, and shares that one's fate."""

    needs_an_alias: ClassVar[bool] = False
    """Whether its `model` must be one, even where the runner is only handed the name."""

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

    @abstractmethod
    def check_caps(self, wakeup: Wakeup) -> None:
        """Raises OverLimit if there is no room for one more like it. Its parent row is locked."""

    def check_may_revive(self, wakeup: Wakeup) -> None:
        """Before one that has ended is made active again."""
        if wakeup.conversation.dissolved_at:
            raise Conflict("Its conversation has ended.")
        self.check_caps(wakeup)

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Seat]:
        return roster.responders(wakeup.mentions)

    def discussion_seconds(self, wakeup: Wakeup) -> int | None:
        """Set if its message counts as a person's."""
        return None

    def find(self, among: WakeupQuerySet[W], wakeup_id: str) -> W:
        """The id's prefix may be left out."""
        id = f"{self.id_prefix}_{tidy_id(wakeup_id).removeprefix(f'{self.id_prefix}_')}"
        if wakeup := among.filter(pk=id).first():
            return wakeup
        raise NotFound(f"There is no {self.model.KIND} {quote(wakeup_id)}.")


class ConversationPolicy(Policy[W]):
    """For a kind that belongs to its conversation, rather than to one agent."""

    tool_group: ClassVar[ToolGroup]

    @abstractmethod
    def most_active(self) -> int:
        """In one conversation."""

    def visible_to(self, caller: Caller) -> WakeupQuerySet[W]:
        """An agent sees those where it is working, and its own wherever its key reaches."""
        caller.must_have(self.tool_group)
        rows = self.model.objects.all().filter(caller.memberships())
        if caller.agent:
            return rows.filter(Q(conversation=caller.working_in) | Q(created_by=caller.principal))
        return rows

    def check_caps(self, wakeup: Wakeup) -> None:
        active = self.model.objects.all().active().filter(conversation=wakeup.conversation_id)
        if active.count() >= (cap := self.most_active()):
            raise OverLimit(
                f"This conversation has {cap} active {wakeup.kind}s, the most allowed. Cancel one."
            )


POLICIES: dict[str, Policy[Wakeup]] = {}


def register(policy: Policy[W]) -> Policy[W]:
    POLICIES[policy.model.KIND] = policy  # type: ignore[assignment]
    ATTENDANTS[policy.model.KIND] = policy.attendant
    return policy


def policy_of(wakeup: Wakeup) -> Policy[Wakeup]:
    return POLICIES[wakeup.kind]


def find_wakeup(caller: Caller, wakeup_id: str) -> Wakeup:
    """Of whichever kind, among those that the caller sees."""
    prefix, has_prefix, _ = tidy_id(wakeup_id).partition("_")
    for policy in POLICIES.values():
        if has_prefix and prefix == policy.id_prefix:
            return policy.find(policy.visible_to(caller), wakeup_id)
        with suppress(NotFound, Forbidden):
            return policy.find(policy.visible_to(caller), wakeup_id)
    raise NotFound(f"There is no {listed(POLICIES, 'or')} {quote(wakeup_id)}.")
