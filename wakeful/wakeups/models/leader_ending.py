from django.db import models

from wakeful.db.ids import IdField, OptionalIdField


class LeaderEnding(models.Model):
    """A wake-up that others follow has ended, or one of its runs has.

    The poller tells its followers, since whoever ended it can't lock them in the right order.
    """

    wakeup_id = IdField()
    message_id = OptionalIdField(null=True, help_text="Set if a run of this message has ended.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.wakeup_id
