"""The tables of runs and their steps, and the options that a run takes from its wake-up."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any, Self

from django.db import models
from django.db.models import Case, F, Q, When
from django.db.models.functions import Coalesce

from wakeful.accounts.models import Agent, Principal
from wakeful.api.inputs import from_json_text
from wakeful.conversations.models.conversation import Conversation, keyed_workspace
from wakeful.conversations.models.folders import resume_command
from wakeful.conversations.models.message import Message
from wakeful.db import clock
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField, ordered_id
from wakeful.errors import Invalid
from wakeful.runners.questions import Question
from wakeful.runners.table import PRESETS
from wakeful.timing import find_zone

LANE = Coalesce(
    Case(When(conversation_key=None, then="thread_id")),
    "conversation",
    output_field=models.CharField(),
)
"""An agent has one run at a time in each lane: a thread, or a conversation outside its threads.
A keyed conversation is one lane, so that one user can't take all of an agent's capacity.
"""
AGENT_ID = F("agent") + 0
"""`+ 0` stops the planner from using the index by agent, which has all of an agent's history."""
LEAST_SECONDS_LEFT = 60
SINGLED_OUT = "singled_out"
"""The `put_off_for` of a run that its agent refuses while accepting other runs."""


class WaitingFor(models.TextChoices):
    """Why a queued run has not started."""

    CAPACITY = "capacity"
    EARLIER_RUN = "earlier_run"
    RETRY = "retry"
    AGENT_DOWN = "agent_down"
    WORKER = "worker"
    USAGE_LIMIT = "usage_limit"
    BUDGET = "budget"
    PAUSED = "paused"
    CHECKOUT = "checkout"
    PERSON = "person"


class WorktreeMode(models.TextChoices):
    AUTO = "auto"
    ALWAYS = "always"
    NEVER = "never"


def new_execution_id() -> str:
    return ordered_id("exe")


class RunOptions(models.Model):
    """The options that a wake-up passes on to its runs."""

    timezone = models.CharField(max_length=64)
    model = models.CharField(max_length=200, blank=True)
    timeout_seconds = models.PositiveIntegerField(null=True)
    allowed_tools = models.JSONField(null=True)
    history_limit = models.PositiveIntegerField(null=True)
    silent = models.BooleanField(default=False)
    retries = models.PositiveIntegerField(default=0, db_default=0)
    requester = models.ForeignKey(
        Principal,
        models.PROTECT,
        null=True,
        related_name="+",
        help_text="The person who set it, or asked for it.",
        **UNCHECKED,
    )
    depth = models.PositiveIntegerField(
        default=0, help_text="Its place in a chain of wake-ups that no person set."
    )
    data_json = models.TextField("data", null=True, help_text="Its setter's own, for the agent.")
    origin = models.JSONField(null=True, help_text="Its folder, branch and commit when it was set.")
    worktree = models.CharField(
        max_length=8, choices=WorktreeMode, default="auto", db_default="auto"
    )
    allow = models.JSONField(null=True, help_text="Permission rules that an operator gave it.")
    pass_env = models.JSONField("variables passed", null=True)
    from_outside = models.BooleanField(
        default=False, db_default=False, help_text="A stranger's text has led to it."
    )

    class Meta:
        abstract = True

    @property
    def data(self) -> Any:
        return from_json_text(self.data_json)

    @property
    def zone(self) -> tzinfo:
        """The row's zone, or UTC if that is unknown, since a broken row must still be shown."""
        try:
            return find_zone(self.timezone)
        except Invalid:
            return UTC

    def run_options(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in RUN_OPTIONS}


RUN_OPTIONS = [field.attname for field in RunOptions._meta.fields]


class ExecutionQuerySet(models.QuerySet["Execution"]):
    def queued(self) -> Self:
        return self.filter(status=Execution.Status.QUEUED)

    def ready(self) -> Self:
        """Filter to queued runs that are not put off, and are not waiting for their team."""
        return self.queued().filter(look_at=None, members_left=0)

    def put_off(self) -> Self:
        return self.queued().filter(look_at__isnull=False)

    def asking(self, now: datetime) -> Self:
        """Filter to runs whose question can still be answered."""
        return self.queued().filter(put_off_for=WaitingFor.PERSON, look_at__gt=now)

    def running(self) -> Self:
        """Filter to running runs. All have a lease, but testing for it selects the lease index."""
        return self.filter(status=Execution.Status.RUNNING, look_at__isnull=False)

    def unfinished(self) -> Self:
        return self.filter(status__in=[Execution.Status.QUEUED, Execution.Status.RUNNING])

    def unfinished_of(self, wakeup_ids: Collection[str]) -> Self:
        # Each half of the union has a partial index, which SQLite would not use for an OR. An
        # index by wake-up would slow every firing down.
        theirs = Execution.objects.filter(wakeup_id__in=wakeup_ids).order_by()
        ids = theirs.queued().values("pk").union(theirs.running().values("pk"), all=True)
        return self.filter(pk__in=ids, finished_at=None)

    def locked(self) -> Self:
        return self.select_for_update(no_key=True, of=["self"]).order_by("id")


class Execution(RunOptions):
    """One run of one agent. `wakeful.runs` alone changes its state."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = IdField(primary_key=True, default=new_execution_id, editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="executions", **UNCHECKED)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="executions", **UNCHECKED
    )
    conversation_key = models.CharField(max_length=200, null=True)
    thread_id = OptionalIdField(null=True)
    message = models.ForeignKey(Message, models.CASCADE, related_name="executions", **UNCHECKED)
    triggered_by = models.CharField(max_length=16)
    wakeup_id = OptionalIdField(null=True)
    wakeup_name = models.CharField(max_length=100, null=True)
    event_id = OptionalIdField(null=True, help_text="Set if an event made its wake-up fire.")
    event_count = models.PositiveIntegerField(null=True, help_text="The events that it stands for.")
    previous_message_id = OptionalIdField(null=True, help_text="What its wake-up posted before.")
    in_loop = models.BooleanField(
        default=False, db_default=False, help_text="Its agent may end its wake-up."
    )
    team = models.CharField(
        max_length=100, blank=True, help_text="The team, if the agent was asked as part of one."
    )
    coordinates = models.BooleanField(default=False)
    members_left = models.IntegerField(default=0, help_text="Its team's unfinished executions.")
    gives_way = models.BooleanField(
        default=False, db_default=False, help_text="A user's repeat, which others go ahead of."
    )
    round = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Keyed conversations take turns: a run of each a round."
    )

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED.value)
    attempt = models.PositiveIntegerField(default=0)
    losses = models.PositiveIntegerField(default=0, help_text="Attempts that were lost midway.")
    failures = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Attempts that its `retries` have followed."
    )
    put_off_for = models.CharField(
        max_length=16,
        blank=True,
        default="",
        db_default="",
        help_text="Why it was last put off. If it has failed, the wait that it was given up in.",
    )
    despite_pause = models.BooleanField(
        default=False, db_default=False, help_text="A person asked for it during a pause."
    )
    deferred = models.BooleanField(default=False, help_text="The agent answered 202.")
    look_at = models.DateTimeField(null=True, help_text="The next try, or the lease's end.")
    last_attempt = models.BooleanField(
        default=False, db_default=False, help_text="Its wake-up was stopped while it ran."
    )
    retried_at = models.DateTimeField(null=True, help_text="When a person last had it run again.")

    reply = models.TextField(blank=True)
    error = models.TextField(blank=True)
    notes = models.JSONField(null=True, help_text="What a person should know about it.")
    directory = models.TextField(
        null=True, help_text="The conversation's folder, if the run was in it."
    )
    session = models.CharField(max_length=100, null=True)
    changes = models.JSONField(null=True, help_text="What it did to its repository.")
    questions = models.JSONField(null=True, help_text="What it has asked, with the answers.")
    was_denied = models.BooleanField(
        default=False,
        db_default=False,
        help_text="A call was denied without a person's decision.",
    )
    needs_a_look = models.BooleanField(
        default=False, db_default=False, help_text="It went wrong, and nobody has dealt with that."
    )
    seconds_used = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Of its time-out, before it stopped to ask."
    )
    cost_usd = models.FloatField("cost (USD)", null=True)
    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)

    created_at = models.DateTimeField()
    first_tried_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True, help_text="When the latest attempt started.")
    finished_at = models.DateTimeField(null=True)

    objects = ExecutionQuerySet.as_manager()

    waiting_for: str | None = None
    """Why a queued run has not started. `with_waits` sets this."""

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(name="execution_by_message", fields=["message"]),
            models.Index(name="execution_by_agent", fields=["agent", "id"]),
            models.Index(name="execution_by_conversation", fields=["conversation", "id"]),
            models.Index(
                name="execution_outbox",
                fields=["agent", "look_at", "gives_way", "round", "id"],
                condition=Q(status="queued"),
            ),
            models.Index(name="execution_lease", fields=["look_at"], condition=Q(status="running")),
            models.Index(
                name="execution_put_off",
                fields=["look_at"],
                condition=Q(status="queued", look_at__isnull=False),
            ),
            models.Index(
                name="execution_gone_wrong",
                fields=["id"],
                condition=Q(status__in=["failed", "cancelled"]),
            ),
            models.Index(
                name="execution_in_inbox", fields=["conversation"], condition=Q(needs_a_look=True)
            ),
            models.Index(name="execution_denied", fields=["id"], condition=Q(was_denied=True)),
            models.Index(
                name="execution_asking",
                fields=["wakeup_id"],
                condition=Q(status="queued", put_off_for="person"),
            ),
        ]
        constraints = [
            models.CheckConstraint(
                name="running_execution_has_a_lease",
                condition=~Q(status="running", look_at__isnull=True),
            ),
            models.CheckConstraint(
                name="execution_has_an_end_when_finished",
                condition=Q(status__in=["queued", "running"], finished_at__isnull=True)
                | Q(
                    status__in=["succeeded", "failed", "cancelled"],
                    finished_at__isnull=False,
                    look_at__isnull=True,
                ),
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def can_be_retried(self) -> bool:
        """True if the run failed or was cancelled, or is waiting and was not just retried."""
        if (self.awaits_its_agent and not self.question) or self.awaits_a_retry:
            return not self.retried_at or (self.started_at or self.created_at) > self.retried_at
        return self.status in (self.Status.FAILED, self.Status.CANCELLED)

    @property
    def awaits_its_agent(self) -> bool:
        """True if the run is queued, and its agent is down or at a usage limit."""
        is_out = bool(self.agent.down_since) or self.agent.is_limited(clock.now())
        return self.status == self.Status.QUEUED and is_out

    @property
    def awaits_a_retry(self) -> bool:
        is_put_off = self.status == self.Status.QUEUED and bool(self.look_at)
        return is_put_off and self.put_off_for in (WaitingFor.RETRY, SINGLED_OUT)

    @property
    def deadline(self) -> datetime:
        """The time at which the run's latest attempt times out."""
        return (self.started_at or self.created_at) + timedelta(seconds=self.time_left)

    @property
    def resume_in(self) -> str | None:
        """The folder to resume the session in: the checkout, if the run's worktree was removed."""
        is_gone = self.changes and self.changes["worktree"] and not self.changes["is_kept"]
        return self.changes["checkout"] if is_gone else self.directory

    @property
    def resume_command(self) -> str | None:
        return resume_command(self.agent, self.resume_in, self.session)

    @property
    def only_reads(self) -> bool:
        """True if a stranger's text makes this run read-only. Only coding agents can be."""
        return self.from_outside and self.agent.runner in PRESETS

    @property
    def time_limit(self) -> int:
        """The time-out in seconds. The agent's cap holds even if it was lowered later."""
        return min(self.timeout_seconds or self.agent.timeout_seconds, self.agent.timeout_seconds)

    @property
    def time_left(self) -> int:
        """The seconds left of the time-out, which is suspended while a question is open.

        There is a minimum, so that a call that was allowed late still has time to run.
        """
        return max(self.time_limit - self.seconds_used, min(self.time_limit, LEAST_SECONDS_LEFT))

    @property
    def asked(self) -> list[Question]:
        return [Question(**each) for each in self.questions or ()]

    @property
    def question(self) -> Question | None:
        """The question that the run waits on now."""
        is_asking = self.status == self.Status.QUEUED and self.put_off_for == WaitingFor.PERSON
        return self.asked[-1] if is_asking and self.look_at and self.look_at > clock.now() else None

    @property
    def workspace(self) -> Path:
        agent: Agent = self.agent
        if self.conversation_key:
            return keyed_workspace(self.conversation_id)
        if not agent.private:
            return agent.workspace
        # The folder's name includes the id, since a name can be reused by another person.
        whose = f"{self.requester}-{self.requester.pk}" if self.requester else "itself"
        return agent.workspace / whose

    @property
    def lineage(self) -> dict[str, Any]:
        """The columns that executions inherit when this one's reply wakes other agents."""
        inherited = "timezone", "requester_id", "depth", "allowed_tools", "from_outside"
        return {name: getattr(self, name) for name in inherited}


class ExecutionStep(models.Model):
    """One thing that a run did or said. Its text is untrusted."""

    class Kind(models.TextChoices):
        MESSAGE = "message"
        COMMAND = "command"
        OUTPUT = "output"
        FILE = "file"
        TOOL = "tool"
        NOTE = "note"
        QUESTION = "question"
        ANSWER = "answer"
        DIFF = "diff"
        CUT = "cut"
        STOPPED = "stopped"

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    at = models.DateTimeField()
    kind = models.CharField(max_length=16, choices=Kind)
    title = models.TextField()
    detail = models.TextField(blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="step_by_run", fields=["execution", "number"])]

    def __str__(self) -> str:
        return f"{self.execution_id} {self.number}"
