"""A wake-up's state, as an immutable value that only `transitions` changes."""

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
    """The member in whose name a new text is posted."""
    requester: int | None
    depth: int
    tools: list[str] | None
    """The allowed tools of the run that asked for the edit."""
    by_operator: NotRequired[bool]
    from_outside: NotRequired[bool]


class Proposal(TypedDict):
    """Edits, or a hand-over, that await approval. The wake-up itself is unchanged until then."""

    edits: list[Edit]
    fields: Changed
    heir: NotRequired[int]
    """Set for a hand-over: the person who is asked to take the wake-up."""


class Heard(TypedDict):
    """An event that is waiting to fire, or several that are merged into one firing."""

    event: str
    awaited: str
    """What the wake-up was waiting for, in words. It is stored because an edit may change that."""
    count: int
    since: str
    """When the first of the merged events came."""
    due_at: str
    depth: int
    tools: NotRequired[list[str] | None]
    """The allowed tools of the runs that the events came from."""
    from_outside: NotRequired[bool]


class Finding(TypedDict):
    """What one agent of a silent wake-up has reported, and has not yet cleared."""

    text: str
    since: str
    """When the finding opened. A change of its text does not move this."""
    from_outside: bool


class Progress(NamedTuple):
    status: str
    ending: str
    pause: str
    """The pause code.

    It is kept while an edit awaits approval, so the wake-up stays paused after.
    """
    detail: str
    """The name or the error that completes the sentence of the ending or the pause."""
    resume_at: datetime | None
    approve_by: datetime | None
    proposal: Proposal | None
    """The edits or hand-over that await approval. None if the creation itself awaits approval."""

    # Due times. A due time and its cause identify a firing.
    rule_at: datetime | None
    postponed_to: datetime | None
    """The time that replaces `rule_at`, and any of the rule's other times up to it."""
    extra_at: datetime | None
    """The time of a snooze, a nag, or the repeat of an undeliverable firing."""
    extra_cause: str
    run_at: datetime | None
    """When someone asked for a manual run."""
    run_tools: list[str] | None
    """The allowed tools of the run that asked for the manual run."""
    extra_depth: int
    """The depth of the run that asked for the snooze or the manual run."""
    extra_tools: list[str] | None
    """The allowed tools of the run that caused the snooze or the nags."""
    heard: list[Heard] | None
    """The events that are waiting to fire, oldest first. None if there are none."""
    listens_until: datetime | None
    """When a series stops waiting for events. It keeps a series with no times of its own active."""
    due_at: datetime
    """When the wake-up next posts. With no time to come, this is its last time or its creation."""

    # What a due time is waiting for.
    hold: str
    hold_until: datetime | None
    gated: bool
    """True while the wake-up waits for a worker to take it and ask its gates."""
    gate_until: datetime | None
    """When the workers' lease ends, and the poller decides on the wake-up again."""
    retry_at: datetime | None
    failures: int
    """How many attempts to post this due time have failed."""
    excused_until: datetime | None
    """The end of a deliberate wait, such as a hold. The catch-up window counts from here."""

    # What has happened so far.
    runs: int
    nags: int
    """How many nags there have been since the rule's last time or the last event."""
    streak: int
    """How many firings in a row have failed."""
    last_message_id: str | None
    failed_message_id: str | None
    """The latest message whose run failed."""
    check_digest: str
    """The digest of the check's output that was last posted."""
    findings: dict[str, Finding] | None
    """The open findings, by agent id."""
    checked_at: datetime | None
    """When a silent wake-up's run or check last gave a result."""

    @property
    def reason(self) -> str:
        return reason_for(self.ending or self.pause, self.detail)

    @property
    def event_at(self) -> datetime | None:
        """When the oldest waiting event is due."""
        return datetime.fromisoformat(self.heard[0]["due_at"]) if self.heard else None

    @property
    def look_at(self) -> datetime | None:
        """When the poller must next decide on the wake-up."""
        if self.status not in ACTIVE:
            return None
        if first := self.gate_until or self.retry_at or self.approve_by or self.run_at:
            return first
        if self.pause:
            return self.resume_at
        times = self.postponed_to or self.rule_at, self.extra_at, self.event_at, self.listens_until
        return self.hold_until or min(filter(None, times), default=self.due_at)
