"""The columns of a wake-up's options, and the table of checks that `check` can name."""

import zlib
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models

from wakeful.db.ids import OptionalIdField
from wakeful.errors import NotFound, quote
from wakeful.runners.probes import Probe
from wakeful.timing import Shape, parse_quiet_hours
from wakeful.words import listed

CHECK_SECONDS = 30
LOOP_RUNS, BACK_TO_BACK_RUNS = 100, 10
"""The most runs of a loop that has no `max_runs`."""


class Precheck(models.Model):
    """An operator's cheap test, which saves waking an agent for nothing."""

    class WakeOn(models.TextChoices):
        PASS = "pass", "it passes"
        CHANGE = "change", "its output has changed"

    name = models.CharField(max_length=100, unique=True)
    command = models.JSONField(default=list, blank=True, help_text="Set on the host alone.")
    url = models.CharField("URL", max_length=2000, blank=True)
    wake_on = models.CharField(max_length=8, choices=WakeOn, default=WakeOn.PASS)

    class Meta:
        ordering = ["name"]
        verbose_name = "check"

    def __str__(self) -> str:
        return self.name

    def as_probe(self, directory: Path | None = None) -> Probe:
        folder = settings.WAKEFUL_HOME / "checks" / self.name
        return Probe(tuple(self.command), self.url, folder, CHECK_SECONDS, directory)


def find_check(name: str) -> Precheck:
    if check := Precheck.objects.filter(name=name.strip().lower()).first():
        return check
    known = list(Precheck.objects.all()[:20])
    hint = f"Use {listed(known, 'or')}." if known else "`wakeful precheck add` makes one."
    raise NotFound(f"There is no check {quote(name)}. {hint}")


class Overlap(models.TextChoices):
    SKIP = "skip"
    ALLOW = "allow"


class QuietMode(models.TextChoices):
    SKIP = "skip"
    HOLD = "hold"


class AfterResult(models.TextChoices):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    ANY = "any"


class Options(models.Model):
    """The columns of the options that `wakeups/options.py` declares. Only an edit changes them."""

    name = models.CharField(max_length=100, null=True)
    new_thread = models.BooleanField(default=False)
    until = models.DateTimeField(null=True)
    max_runs = models.PositiveIntegerField(null=True)
    catch_up_seconds = models.PositiveIntegerField(null=True)
    overlap = models.CharField(max_length=8, choices=Overlap, default=Overlap.ALLOW.value)
    quiet_hours = models.CharField(max_length=11, null=True)
    quiet_mode = models.CharField(max_length=8, choices=QuietMode, default=QuietMode.SKIP.value)
    holidays = models.CharField(max_length=50, null=True)
    spread_seconds = models.PositiveIntegerField(null=True)
    unless_reply = models.JSONField(null=True, help_text="Names; an empty list is any person.")
    nag_seconds = models.PositiveIntegerField(null=True)
    max_nags = models.PositiveIntegerField(null=True)
    notify_only = models.BooleanField(default=False)
    precheck = models.ForeignKey(
        Precheck, models.SET_NULL, null=True, related_name="+", db_index=False, verbose_name="check"
    )
    daily_budget_usd = models.FloatField("daily budget (USD)", null=True)
    on_event = models.CharField(max_length=200, null=True)
    match = models.JSONField(null=True)
    after = OptionalIdField(null=True)
    after_result = models.CharField(
        max_length=16, choices=AfterResult, default=AfterResult.SUCCEEDED.value
    )
    debounce_seconds = models.PositiveIntegerField(null=True)
    until_done = models.BooleanField(default=False)
    back_to_back = models.BooleanField(default=False)
    follow_zone = models.BooleanField(default=False, db_default=False)
    locked = models.BooleanField(default=False, db_default=False)

    class Meta:
        abstract = True

    @property
    def shape(self) -> Shape:
        quiet = parse_quiet_hours(self.quiet_hours) if self.quiet_hours else None
        return Shape(
            self.until, quiet, self.quiet_mode == QuietMode.HOLD, self.holidays, self.offset
        )

    @property
    def offset(self) -> timedelta:
        """This wake-up's delay within `spread_seconds`.

        It is derived from the id, so it is stable.
        """
        if not self.spread_seconds:
            return timedelta()
        return timedelta(seconds=zlib.crc32(self.pk.encode()) % (self.spread_seconds + 1))

    @property
    def repliers(self) -> bool | list[str]:
        """`unless_reply` in the API's form: a list of names, True for any person, or False."""
        return self.unless_reply or self.unless_reply is not None

    @property
    def takes_events(self) -> bool:
        return bool(self.on_event or self.after)

    @property
    def awaited(self) -> str:
        return f"a run of `{self.after}`" if self.after else f"the event `{self.on_event}`"

    @property
    def is_loop(self) -> bool:
        """True if the wake-up's agent may end it, or say when it is next due."""
        return self.until_done or self.back_to_back

    @property
    def ends_on_done(self) -> bool:
        """True if a loop's own run may end it. A locked loop must have been set to allow that."""
        return self.until_done or not self.locked

    @property
    def most_runs(self) -> int | None:
        """`max_runs`, or a default for a loop, since no loop may run without a limit."""
        if self.max_runs or not self.is_loop:
            return self.max_runs
        return BACK_TO_BACK_RUNS if self.back_to_back else LOOP_RUNS
