"""The policy that each kind of wake-up implements, and the registry of those policies."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from rest_framework.serializers import Serializer

from wakeful.accounts.models import ToolGroup
from wakeful.api.inputs import Input, Values
from wakeful.auth.callers import Caller
from wakeful.auth.rights import Right
from wakeful.conversations.rosters import Participant, Roster, rosters_of
from wakeful.errors import OverLimit
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.queries import active_in

W = TypeVar("W", bound=Wakeup)


class Bounds(NamedTuple):
    """The limits on a kind's times, in seconds."""

    ahead: tuple[int, int] | None = None
    """The minimum and maximum delay from now to a single time."""
    least_gap: int = 0

    @property
    def least_pace(self) -> int:
        """The shortest delay that a loop's agent may ask for between a run's end and the next."""
        return self.least_gap or (self.ahead[0] if self.ahead else 0)


class KindRights(NamedTuple):
    """The rights that the operations on one kind of wake-up ask for."""

    create: Right
    edit: Right
    read: Right
    cancel: Right
    steer: Right

    @classmethod
    def by_tools(
        cls, kind: str, group: ToolGroup, *, create: str, edit: str, read: str, cancel: str
    ) -> "KindRights":
        return cls(
            Right(f"set a {kind}", group=group, tool=create),
            Right(f"edit a {kind}", group=group, tool=edit),
            Right(f"read {kind}s", group=group, tool=read, writes=False),
            Right(f"cancel a {kind}", group=group, tool=cancel),
            Right(f"steer a {kind}", group=group, tool="steer_wakeup"),
        )


class Policy(ABC, Generic[W]):
    model: type[W]
    id_prefix: ClassVar[str]
    id_length: ClassVar[int] = 10
    rights: ClassVar[KindRights]
    category: ClassVar[str]
    """What this kind's executions are called in a chart."""

    serializer: ClassVar[type[Serializer[Any]]]
    fields: ClassVar[type[Input]]
    """The fields of a create request."""
    defaults: ClassVar[dict[str, Any]] = {}
    """The option defaults that differ from their columns' defaults."""
    changes: ClassVar[type[Input]]
    """The fields of an edit."""
    text_field: ClassVar[str] = "text"
    when_fields: ClassVar[tuple[str, ...]]
    """The alternative fields for the time. Each one gives a whole rule."""
    rule_types: ClassVar[tuple[str, ...]]

    needs_approval: ClassVar[bool] = True
    """Whether the permission mode applies when an agent sets or edits one."""
    needs_autonomy: ClassVar[bool] = True
    awaits_execution: ClassVar[bool] = False
    """Whether the wake-up stays `firing` until its execution ends, and fails if that fails."""
    needs_an_alias: ClassVar[bool] = False
    """Whether `model` must be a model alias, even for a runner that is only passed the name."""
    gives_up_as: ClassVar[Status] = Status.FAILED
    """The wake-up's status after too many failed deliveries."""

    @abstractmethod
    def label(self, wakeup: Wakeup) -> str:
        """Return the tag that the wake-up's message starts with."""

    @abstractmethod
    def bounds(self) -> Bounds: ...

    @abstractmethod
    def author_for(self, caller: Caller, wakeup: Wakeup, roster: Roster) -> int:
        """Return the id of the member in whose name the caller's text is posted."""

    @abstractmethod
    def check_may_change(self, caller: Caller, wakeup: Wakeup) -> None:
        """Raise Forbidden unless the caller may change the wake-up, which they can already see."""

    @abstractmethod
    def over_caps(self, wakeups: Sequence[Wakeup]) -> dict[str, OverLimit]:
        """Return a refusal, by id, for each wake-up over a cap. The conversations are locked."""

    def author_of(self, caller: Caller, wakeup: Wakeup, roster: Roster) -> int:
        """Return the author's id, by the rules that all kinds share or else by `author_for`.

        An operator who edits from outside a conversation can't post in it, so the author is kept.
        In a keyed conversation the author is the agent, which is the only member.
        """
        is_outside = caller.manages and caller.principal.pk not in roster.by_id
        if is_outside and wakeup.author_id in roster.by_id:
            return wakeup.author_id
        return (roster.key and roster.lead_id) or self.author_for(caller, wakeup, roster)

    def check_text(self, wakeup: Wakeup, roster: Roster) -> None:
        """Raise Invalid if the wake-up's new text or mentions don't suit the kind."""
        return

    def interpret(self, wakeup: Wakeup, edit: Values, now: datetime) -> tuple[Values, list[str]]:
        """Rewrite an edit that the grammar can't read. Return it, with notes for the user."""
        return edit, []

    def depends_on(self, wakeup: Wakeup) -> tuple[int | None, ...]:
        """Return the members whose leaving ends the wake-up. None is an unrecorded creator."""
        return wakeup.author_id, wakeup.created_by_id

    def responders(self, wakeup: Wakeup, roster: Roster) -> list[Participant]:
        return roster.responders(wakeup.mentions)

    def lacks_autonomy(self, wakeup: Wakeup, roster: Roster) -> bool:
        responders = self.responders(wakeup, roster)
        is_off = bool(responders) and not any(participant.autonomy for participant in responders)
        return self.needs_autonomy and is_off

    def catch_up_seconds(self, wakeup: Wakeup, roster: Roster, due_at: datetime) -> int | None:
        """Return how late a time of the rule may still fire, or None for no limit."""
        return None

    def discussion_seconds(self, wakeup: Wakeup) -> int | None:
        """If the message counts as a person's, return how long its discussion may last."""
        return None


def over_conversation_cap(wakeups: Sequence[Wakeup], cap: int) -> dict[str, OverLimit]:
    kind, refusals = wakeups[0].kind, {}
    counts = Counter(dict(active_in({each.conversation_id for each in wakeups}, kind)))
    for wakeup in wakeups:
        counts[wakeup.conversation_id] += 1
        if counts[wakeup.conversation_id] > cap:
            detail = f"This conversation has {cap} active {kind}s, the most allowed. Cancel one."
            refusals[wakeup.id] = OverLimit(detail)
    return refusals


POLICIES: dict[str, Policy[Wakeup]] = {}


def register(policy: Policy[Any]) -> None:
    POLICIES[policy.model.KIND] = policy


def policy_of(wakeup: Wakeup) -> Policy[Wakeup]:
    return POLICIES[wakeup.kind]


def rosters_for(wakeups: Sequence[Wakeup]) -> dict[str, Roster]:
    """Load the rosters by conversation, with the teams that the wake-ups mention."""
    mentions = (name for wakeup in wakeups for name in wakeup.mentions)
    return rosters_of((wakeup.conversation_id for wakeup in wakeups), mentions)
