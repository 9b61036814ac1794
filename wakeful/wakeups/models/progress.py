"""Where a wake-up stands, as a value that `transitions` alone changes."""

from datetime import datetime
from typing import Any, NamedTuple, NotRequired, TypedDict

from wakeful.wakeups.models.states import ACTIVE, reason_for

Changed = dict[str, dict[str, Any]]
"""The fields that an edit changes, each with its `from` and its `to`."""


class Edit(TypedDict):
    """What someone asked to change, with all that is needed to apply it later."""

    values: dict[str, Any]
    asked_at: str
    editor: int
    author: int
    """In whose name a new text is posted."""
    requester: int | None
    depth: int
    tools: list[str] | None
    """The allowed tools of the run that asked."""
    by_operator: NotRequired[bool]
    from_outside: NotRequired[bool]


class Proposal(TypedDict):
    """Edits, or a hand-over, that await approval. The wake-up itself is unchanged until then."""

    edits: list[Edit]
    fields: Changed
    heir: NotRequired[int]
    """Set for a hand-over: the person who is asked to take the wake-up."""


class Heard(TypedDict):
    """An event that waits to be fired, or the latest of several that will be one firing."""

    event: str
    awaited: str
    """In words. An edit may have changed what it waits for since."""
    count: int
    since: str
    """When the first of them came."""
    due_at: str
    depth: int
    tools: NotRequired[list[str] | None]
    """The allowed tools of the runs that the events came from."""
    from_outside: NotRequired[bool]


class Finding(TypedDict):
    """What one agent of a silent wake-up has reported, and has not cleared since."""

    text: str
    since: str
    """When it opened. A change of its text leaves this as it is."""
    from_outside: bool


class Progress(NamedTuple):
    status: str
    ending: str
    pause: str
    """Kept while an edit awaits approval, so that the decision leaves it paused."""
    detail: str
    """The name or the error that completes the sentence of the ending or the pause."""
    resume_at: datetime | None
    approve_by: datetime | None
    proposal: Proposal | None
    """None while it is the wake-up's creation that awaits approval."""

    # Due times. Together with its cause, each is the identity of a firing.
    rule_at: datetime | None
    postponed_to: datetime | None
    """Takes the place of `rule_at`, and of the rule's other times up to this."""
    extra_at: datetime | None
    """A snooze, a nag, or the repeat of an undeliverable time."""
    extra_cause: str
    run_at: datetime | None
    """When someone said to run it now."""
    run_tools: list[str] | None
    """The allowed tools of the run that said so."""
    extra_depth: int
    """The depth of the run that asked for the snooze or the manual run."""
    extra_tools: list[str] | None
    """The allowed tools of the run that caused the snooze or the nags."""
    heard: list[Heard] | None
    """Oldest first. None if no event waits."""
    listens_until: datetime | None
    """Set while a series waits for events, so that it goes on with no time of its own."""
    due_at: datetime
    """When it next posts; with no time to come, its last time or its creation."""

    # What a due time is waiting for.
    hold: str
    hold_until: datetime | None
    gated: bool
    """No worker has taken it to ask its gates yet."""
    gate_until: datetime | None
    """When the poller takes it back from the workers."""
    retry_at: datetime | None
    failures: int
    """Failed tries at posting this due time."""
    excused_until: datetime | None
    """It was made to wait until then, so the catch-up window counts from then."""

    # What has happened so far.
    runs: int
    nags: int
    """Since the rule's last time, or the last event."""
    streak: int
    """Firings in a row that went wrong."""
    last_message_id: str | None
    failed_message_id: str | None
    """The latest message whose run failed."""
    check_digest: str
    """Of the check's output that was last posted."""
    findings: dict[str, Finding] | None
    """The open ones, by the id of their agent."""
    checked_at: datetime | None
    """When a silent wake-up last looked, and could say what it found."""

    @property
    def reason(self) -> str:
        return reason_for(self.ending or self.pause, self.detail)

    @property
    def event_at(self) -> datetime | None:
        """When the first event that waits is due."""
        return datetime.fromisoformat(self.heard[0]["due_at"]) if self.heard else None

    @property
    def look_at(self) -> datetime | None:
        """When the poller must next decide on it."""
        if self.status not in ACTIVE:
            return None
        if first := self.gate_until or self.retry_at or self.approve_by or self.run_at:
            return first
        if self.pause:
            return self.resume_at
        times = self.postponed_to or self.rule_at, self.extra_at, self.event_at, self.listens_until
        return self.hold_until or min(filter(None, times), default=self.due_at)
