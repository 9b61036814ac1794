"""Agents, their teams, and the aliases of the models that they may use."""

from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import models

from wakeful.accounts.models.principal import Principal
from wakeful.runners.base import NoRunner, PullRunner, Runner
from wakeful.runners.completions import Endpoint
from wakeful.runners.table import RUNNERS, runner_choices
from wakeful.timing import find_zone
from wakeful.words import duration_in_words, in_words

WORKER_GONE_AFTER = timedelta(seconds=90)
"""An idle worker polls at least once a minute, so a longer silence means that it is gone."""


class ModelAlias(models.Model):
    """A short name for a model at an OpenAI-compatible endpoint."""

    name = models.CharField(max_length=100, unique=True)
    endpoint = models.CharField(max_length=2000, help_text="Its base URL, often ending in /v1.")
    model = models.CharField(max_length=200, help_text="As the endpoint calls it.")
    key_variable = models.CharField(
        max_length=100, blank=True, help_text="The environment variable that holds its key."
    )
    input_price = models.FloatField(null=True, blank=True, help_text="USD a million tokens.")
    output_price = models.FloatField(null=True, blank=True, help_text="USD a million tokens.")

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "model aliases"

    def __str__(self) -> str:
        return self.name

    def as_endpoint(self) -> Endpoint:
        return Endpoint(
            self.endpoint, self.model, self.key_variable, self.input_price, self.output_price
        )


class PermissionMode(models.TextChoices):
    """Who decides on a timer or a schedule that an agent asks for."""

    AUTO_ALLOW = "auto_allow"
    MANUAL = "manual"
    MODEL_REVIEW = "model_review"


class ToolGroup(models.TextChoices):
    REMINDERS = "reminders"
    TASK_COLLABORATION = "task_collaboration"
    SCHEDULER = "scheduler"


class Agent(Principal):
    runner = models.CharField(max_length=16, choices=runner_choices, default=NoRunner.name)
    command = models.JSONField(default=list, blank=True, help_text="Set on the host alone.")
    pass_env = models.JSONField("variables passed", default=list, blank=True)
    unasked = models.BooleanField(
        default=False,
        db_default=False,
        editable=False,
        help_text="An ACP agent need not ask for permission. Set on the host.",
    )
    roots = models.JSONField(
        default=list, blank=True, help_text="The folders that it may be woken in. Set on the host."
    )
    webhook_url = models.CharField("webhook URL", max_length=2000, blank=True)
    webhook_secret = models.CharField(max_length=100, editable=False)
    model = models.ForeignKey(ModelAlias, models.PROTECT, null=True, blank=True, related_name="+")
    instructions = models.TextField(blank=True, help_text="Given to it at every run.")
    autonomy = models.BooleanField(
        default=False, help_text="While off, its reminders and schedules are held."
    )
    builtin_tools = models.JSONField(default=list, blank=True)
    permission_mode = models.CharField(
        max_length=16, choices=PermissionMode, blank=True, help_text="Blank: the workspace's."
    )
    private = models.BooleanField(
        default=False, help_text="It has a workspace of its own for each person it works for."
    )
    daily_budget_usd = models.FloatField(
        "daily budget (USD)",
        null=True,
        blank=True,
        help_text="When this is spent, wake-ups wait for the next day.",
    )
    user_daily_budget_usd = models.FloatField(
        "daily budget of each user (USD)",
        null=True,
        blank=True,
        help_text="The daily budget of each of its users.",
    )
    defaults = models.JSONField(
        null=True, blank=True, help_text='Options for what is set for it, such as {"retries": 3}.'
    )
    input_price = models.FloatField(
        null=True, blank=True, help_text="For Codex: USD per million tokens."
    )
    output_price = models.FloatField(
        null=True, blank=True, help_text="For Codex: USD per million tokens."
    )
    max_chain_depth = models.PositiveIntegerField(
        default=50, help_text="The longest chain of wake-ups with no person in between."
    )
    max_pending = models.PositiveIntegerField(
        default=1_000_000, help_text="The most active wake-ups for all its users together."
    )
    capacity = models.PositiveIntegerField(default=3, help_text="The most runs at once.")
    timeout_seconds = models.PositiveIntegerField(
        default=900, help_text="The longest that a run may take."
    )
    max_attempts = models.PositiveIntegerField(
        default=3, help_text="Tries of a run that is lost with its worker. 1: never repeat."
    )
    limited_until = models.DateTimeField(
        null=True, editable=False, help_text="When the agent's latest usage limit resets."
    )
    down_since = models.DateTimeField(
        null=True, editable=False, help_text="When the agent became unreachable. Its runs wait."
    )
    down_error = models.TextField(blank=True, default="", db_default="", editable=False)
    """Set if a call has been refused since the last answer, even if the agent is not down yet."""
    probe_at = models.DateTimeField(
        null=True, editable=False, help_text="While it is down: when it is next called."
    )
    next_probe = models.CharField(
        max_length=32, null=True, editable=False, help_text="A run to be sent out of turn."
    )
    reduced_capacity = models.PositiveIntegerField(
        null=True, editable=False, help_text="Set after refusals. Each success raises it by one."
    )
    alerted = models.JSONField(
        null=True, editable=False, help_text="The conversations and people told that it is away."
    )
    worker_seen_at = models.DateTimeField(
        null=True, editable=False, help_text="When a pulling worker last claimed or renewed a run."
    )

    shows_its_secret = False
    """True on the instance that has just got its first webhook or a new secret, to show it once."""

    class Meta:
        indexes = [
            models.Index(
                name="agent_probe", fields=["probe_at"], condition=models.Q(probe_at__isnull=False)
            )
        ]

    @property
    def runner_class(self) -> type[Runner]:
        return RUNNERS.get(self.runner, NoRunner)

    @property
    def pull(self) -> bool:
        return self.runner == PullRunner.name

    @property
    def tool_groups(self) -> list[str]:
        """Return the agent's tool groups, which always include reminders."""
        return list(dict.fromkeys([ToolGroup.REMINDERS.value, *self.builtin_tools]))

    @property
    def has_prices(self) -> bool:
        return (self.input_price, self.output_price) != (None, None)

    def why_no_cost(self, alias: ModelAlias | None = None) -> str:
        """Explain why the agent can't report a cost, and what to do, or return "" if it can."""
        reports, alias = self.runner_class.reports_cost, alias or self.model
        if reports == "never":
            return (
                f"{self} reports no cost, so a budget would do nothing. "
                "Bound its wake-ups with max_runs or until."
            )
        alias_has_prices = alias and (alias.input_price, alias.output_price) != (None, None)
        if reports != "as tokens" or self.has_prices or alias_has_prices:
            return ""
        command = f"model update {alias}" if alias else f"agent update {self}"
        return (
            f"{self} reports tokens but no cost, so a budget would do nothing. An operator can "
            f"give it prices: wakeful {command} --input-price USD --output-price USD"
        )

    @property
    def workspace(self) -> Path:
        return settings.WAKEFUL_HOME / "workspaces" / self.name

    def may_work_in(self, folder: Path) -> bool:
        """True if the folder is under one of the agent's roots. Pass a resolved path."""
        return any(folder.is_relative_to(root) for root in self.roots)

    def is_limited(self, now: datetime) -> bool:
        return self.limited_until is not None and self.limited_until > now

    def warnings(self, now: datetime) -> list[str]:
        """Return a warning for each thing that keeps all of the agent's runs waiting."""
        warnings = [self.absence(now)]
        if self.limited_until and self.limited_until > now:
            until = in_words(self.limited_until, find_zone(settings.WAKEFUL_TIMEZONE))
            warnings.append(f"{self} is at its usage limit. Its work waits until {until}.")
        return list(filter(None, warnings))

    def absence(self, now: datetime) -> str:
        """Return a warning if the agent is down, or pulls and has no worker. Else return ""."""
        if self.down_since:
            since = in_words(self.down_since, find_zone(settings.WAKEFUL_TIMEZONE))
            return f"{self} has been down since {since}. {self.down_error} Its runs wait for it."
        seen = self.worker_seen_at
        if not self.pull or (seen and now - seen < WORKER_GONE_AFTER):
            return ""
        since = (
            f"for {duration_in_words((now - seen).total_seconds() // 60 * 60)}" if seen else "yet"
        )
        return f"No worker of {self} has asked for work {since}. Its runs wait until one does."


def is_away(now: datetime) -> models.Q:
    """Return a filter for agents that are down or at a usage limit."""
    return models.Q(down_since__isnull=False) | models.Q(limited_until__gt=now)


class Team(models.Model):
    """A named group of agents. The members answer first, and then the coordinator."""

    name = models.CharField(max_length=100, unique=True)
    coordinator = models.ForeignKey(Agent, models.PROTECT, related_name="+")
    members = models.ManyToManyField(Agent, related_name="teams", blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def agents(self) -> list[Agent]:
        return [*self.members.all(), self.coordinator]
