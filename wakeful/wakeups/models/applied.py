from django.db import models

from wakeful.wakeups.models.wakeup import Wakeup


class AppliedTable(models.Model):
    """What `wakeful apply` remembers of the table that a wake-up was last made to match."""

    wakeup = models.OneToOneField(Wakeup, models.CASCADE, primary_key=True, related_name="applied")
    digest = models.CharField(max_length=64, db_index=True)
    group = models.CharField(max_length=100, default="", help_text="As its file named it.")
    applied_at = models.DateTimeField()
    made_it = models.BooleanField(
        help_text="If not, the wake-up was there before: it is not pruned."
    )

    def __str__(self) -> str:
        return self.wakeup_id
