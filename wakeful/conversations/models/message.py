"""Messages, and how far each person has read."""

from typing import Any, Self

from django.db import models

from wakeful.accounts.models import Principal
from wakeful.accounts.models.principal import SYSTEM
from wakeful.conversations.models.conversation import Conversation
from wakeful.db.ids import UNCHECKED, IdField, OptionalIdField, ordered_id
from wakeful.masking import passwords_in, with_passwords, without_passwords


def new_message_id(after: str = "") -> str:
    return ordered_id("msg", after)


class MaskedText(models.Model):
    """A text whose URLs' passwords are stored separately, so that they aren't shown by mistake."""

    text = models.TextField()
    passwords = models.JSONField(null=True, editable=False, help_text="For its agent alone.")

    class Meta:
        abstract = True

    @property
    def whole_text(self) -> str:
        return with_passwords(self.text, self.passwords)

    def set_text(self, text: str) -> None:
        """Store the text with its passwords masked. One that is already masked keeps its value."""
        whole = with_passwords(text, self.passwords)
        self.passwords = passwords_in(whole) or None
        self.text = without_passwords(whole) if self.passwords else whole


class MessageQuerySet(models.QuerySet["Message"]):
    def newest_in(self, conversation: Any = None, thread: Any = None) -> Self:
        """List the visible messages in a thread, or else outside any thread, newest first.

        The filter is a range, not `=`. With `=`, PostgreSQL may scan all messages by id if one
        place has most of them. A range keeps the column in the ORDER BY, forcing the right index.
        """
        name, place = ("thread_id", thread) if thread else ("conversation_id", conversation)
        here = self if thread else self.filter(thread=None)
        here = here.filter(silent=False, **{f"{name}__gte": place, f"{name}__lte": place})
        return here.order_by(f"-{name}", "-id")


class Message(MaskedText):
    # These are values of `origin`. Any other value is the kind of the wake-up that posted.
    CHAT = "chat"
    COMMAND = "command"
    REPLY = "reply"
    NOTICE = "notice"

    LONGEST = 64_000

    id = IdField(primary_key=True, default=new_message_id, editable=False)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="messages", **UNCHECKED
    )
    thread = models.ForeignKey(
        "self",
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="The id of the thread's first message.",
        **UNCHECKED,
    )
    author = models.ForeignKey(Principal, models.PROTECT, null=True, related_name="+", **UNCHECKED)
    task_start = models.PositiveIntegerField(default=0, db_default=0, help_text="After its tag.")
    task_end = models.PositiveIntegerField(null=True, help_text="Before Wakeful's notes.")
    mentions = models.JSONField(default=list)
    origin = models.CharField(max_length=16)
    silent = models.BooleanField(default=False, help_text="Only the agents that it wakes see it.")
    # This is not a foreign key, because wake-ups depend on conversations and not the reverse.
    wakeup_id = OptionalIdField(null=True)
    answers_wakeup = OptionalIdField(null=True, help_text="Set on the reply to a wake-up.")
    about_run = OptionalIdField(null=True, help_text="Set on a notice of how a run has ended.")
    scheduled_for = models.DateTimeField(null=True)
    created_at = models.DateTimeField()

    objects = MessageQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(name="message_by_conversation", fields=["conversation", "id"]),
            # Without this index, reading a history would scan every silent check and thread.
            models.Index(
                name="message_in_room",
                fields=["conversation", "id"],
                condition=models.Q(silent=False, thread=None),
            ),
            models.Index(
                name="message_by_thread",
                fields=["thread", "id"],
                condition=models.Q(thread__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.id

    @property
    def task(self) -> str:
        """The text without the tag and the notes that a wake-up's message has."""
        return self.text[self.task_start : self.task_end]

    @property
    def author_name(self) -> str:
        return self.author.name if self.author else SYSTEM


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
