"""Types for the JSON that is sent and received. The server's /docs describes each field."""

from typing import Any, Literal, NotRequired, Required, TypedDict

Verb = Literal["cancel", "pause", "resume", "run", "skip", "postpone", "snooze", "done"]


class ReminderFields(TypedDict, total=False):
    delay_seconds: int
    fire_at: str
    timezone: str
    name: str | None
    data: Any
    max_runs: int | None
    quiet_hours: str | None
    quiet_mode: Literal["skip", "hold"]
    holidays: str | None
    spread_seconds: int | None
    unless_reply: bool | list[str]
    nag_seconds: int | None
    max_nags: int | None
    check: str | None
    daily_budget_usd: float | None
    model: str
    timeout_seconds: int | None
    allowed_tools: list[str] | None
    allow: list[str] | None
    pass_env: list[str] | None
    worktree: Literal["auto", "always", "never"]
    on_event: str | None
    match: dict[str, Any] | None
    after: str | None
    after_result: Literal["succeeded", "failed", "any"]
    debounce_seconds: int | None
    until_done: bool
    retries: int | None
    notify_only: bool
    silent: bool
    follow_zone: bool
    locked: bool


class ReminderOptions(ReminderFields, total=False):
    conversation_key: str
    idempotency_key: str


class NewReminder(ReminderOptions, total=False):
    message: Required[str]


class ReminderChanges(ReminderFields, total=False):
    message: str
    request: str


class Filters(TypedDict, total=False):
    conversation_key: str
    status: str
    name: str
    limit: int
    """The size of each page that is fetched, not a limit on the total."""


class Wakeup(TypedDict):
    """The fields that a product usually reads. The server sends others too."""

    id: str
    kind: str
    status: str
    name: str | None
    data: Any
    conversation: str
    conversation_key: str | None
    fire_at: str
    local_time: str
    timezone: str
    description: str
    next: list[str]
    warnings: list[str]
    reason: str
    runs: int
    follow_zone: bool
    locked: bool
    finding: str | None
    last_result: Literal["succeeded", "failed"] | None
    created_at: str


class Reminder(Wakeup):
    agent: str
    message: str


class BatchResult(TypedDict):
    status: int
    reminder: NotRequired[Reminder]
    schedule: NotRequired[Wakeup]
    error: NotRequired[str]
    detail: NotRequired[str]
    fields: NotRequired[dict[str, list[str]]]


class Token(TypedDict):
    token: str
    conversation: str
    expires_at: str


class Lease(TypedDict):
    expires_at: str
    seconds: float


class Said(TypedDict):
    author: str
    text: str
    sent_at: str


class Event(TypedDict):
    name: str
    data: Any
    count: int


class Answered(TypedDict):
    question: str
    text: str | None
    """None if nobody answered in time."""
    by: str | None


class Run(TypedDict):
    """What an agent is told when it is woken. A retried run keeps its `id`."""

    id: str
    attempt: int
    agent: str
    instructions: str | None
    team: str | None
    coordinates: bool
    triggered_by: str
    wakeup: str | None
    scheduled_for: str | None
    author: str
    message: str
    text: str
    sent_at: str
    conversation: str
    conversation_key: str | None
    data: Any
    thread: str | None
    directory: str | None
    session: str | None
    history: list[Said]
    now: str
    timezone: str
    model: str | None
    allowed_tools: list[str] | None
    silent: bool
    timeout_seconds: int
    url: str
    token: str
    event: Event | None
    previous_reply: str | None
    finding: str | None
    loop: bool
    repository: dict[str, Any] | None
    answer: Answered | None


class Result(TypedDict, total=False):
    reply: str
    ask: str
    options: list[str]
    error: str
    retry_after_seconds: float
    cost_usd: float
    done: bool
    again_in_seconds: float
