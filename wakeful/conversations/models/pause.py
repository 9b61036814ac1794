"""The pause of everything, in one conversation or in the whole workspace."""

from datetime import datetime, tzinfo
from typing import Self

from django.db import models
from django.db.models import Q

from wakeful.accounts.models import Principal
from wakeful.conversations.models.conversation import Conversation
from wakeful.conversations.models.execution import Execution
from wakeful.words import in_words


class GeneralPauseQuerySet(models.QuerySet["GeneralPause"]):
    def lasting_beyond(self, instant: datetime) -> Self:
        return self.filter(Q(until=None) | Q(until__gt=instant))


class GeneralPause(models.Model):
    """A period in which nothing fires, in one conversation or in all.

    The row outlives the pause, since after downtime a due time inside it may be handled late.
    """

    conversation = models.ForeignKey(
        Conversation,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="Null for the whole workspace.",
    )
    paused_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    began_at = models.DateTimeField()
    until = models.DateTimeField(null=True, db_index=True)
    snapshot_at = models.DateTimeField(
        null=True, help_text="For a restored home, the time of its backup."
    )
    is_released = models.BooleanField(default=False, help_text="All that it held has been let go.")

    objects = GeneralPauseQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Pause of {self.conversation or 'the workspace'}"

    def covers(self, conversation_id: str) -> bool:
        return self.conversation_id in (None, conversation_id)

    def stops(self, run: Execution) -> bool:
        """True if this pause holds the run back.

        Chat is held only in a restored home, where it may have been answered since the backup.
        """
        return self.covers(run.conversation_id) and bool(run.wakeup_id or self.snapshot_at)

    def lasts_beyond(self, instant: datetime) -> bool:
        return self.until is None or self.until > instant

    def in_words(self, zone: tzinfo, says_who: bool = True) -> str:
        if self.snapshot_at:
            as_of = in_words(self.snapshot_at, zone)
            return (
                f"Everything is paused, since this home was restored as of {as_of}. "
                "An operator ends that with `wakeful resume --all`."
            )
        where = f" in {self.conversation}" if self.conversation else ""
        end = f"until {in_words(self.until, zone)}" if self.until else "until someone resumes it"
        start = f"{self.paused_by} has paused everything" if says_who else "Everything is paused"
        return f"{start}{where}, {end}."
