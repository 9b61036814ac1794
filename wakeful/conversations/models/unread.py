from django.db import models

from wakeful.accounts.models import Principal
from wakeful.conversations.models.conversation import Conversation
from wakeful.db.ids import IdField, OptionalIdField
from wakeful.db.references import UNCHECKED


class Activity(models.Model):
    """The last thing that was said in a thread, or in a conversation outside its threads."""

    place = IdField(primary_key=True, help_text="The thread's id, or else the conversation's.")
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="+", db_constraint=False
    )
    thread_id = OptionalIdField(null=True)
    message_id = IdField(db_index=True)
    author = models.ForeignKey(Principal, models.DO_NOTHING, related_name="+", **UNCHECKED)

    def __str__(self) -> str:
        return self.place


class ReadMark(models.Model):
    """How far a person has read in one place."""

    activity = models.ForeignKey(Activity, models.CASCADE, related_name="marks", **UNCHECKED)
    person = models.ForeignKey(Principal, models.CASCADE, related_name="+", **UNCHECKED)
    message_id = IdField()

    class Meta:
        constraints = [models.UniqueConstraint(name="read_once", fields=["activity", "person"])]

    def __str__(self) -> str:
        return f"{self.person_id} in {self.activity_id}"
