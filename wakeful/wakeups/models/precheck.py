from pathlib import Path

from django.conf import settings
from django.db import models

from wakeful.errors import NotFound, quote
from wakeful.runners.probes import Probe
from wakeful.words import listed

CHECK_SECONDS = 30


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
