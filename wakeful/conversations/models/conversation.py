"""Conversations, their members, and the discussions in which agents may wake each other."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import models
from django.utils.timezone import now

from wakeful.accounts.models import Agent, Principal
from wakeful.db.ids import IdField, short_id, tidy_id
from wakeful.errors import Invalid, NotFound, quote


def new_conversation_id() -> str:
    return short_id("con")


def keyed_workspace(conversation_id: str) -> Path:
    """Return a product user's folder. No agent's name starts with `_`, so none can clash."""
    return settings.WAKEFUL_HOME / "workspaces" / "_keyed" / conversation_id


def remove_keyed_workspace(conversation_id: str) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(keyed_workspace(conversation_id))


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def open(self) -> Self:
        return self.filter(dissolved_at=None)

    def find(self, reference: str) -> "Conversation":
        """Find a conversation by id, or by an unambiguous name. A keyed one's name is its key."""
        name = reference.strip()
        named = models.Q(name__iexact=name) | models.Q(name__iexact=name.removeprefix("#"))
        ways = models.Q(pk=tidy_id(reference)), named & models.Q(key=None), models.Q(key=name)
        match next(filter(None, (list(self.filter(way).order_by()[:2]) for way in ways)), []):
            case [conversation]:
                return conversation
            case []:
                raise NotFound(f"There is no conversation {quote(reference)}.")
        raise Invalid(
            f"Several conversations are called {quote(name)}. Use the id.", "conversation"
        )

    def lock_ids(self) -> list[str]:
        return list(self.select_for_update(no_key=True).order_by("id").values_list("id", flat=True))

    def lock_all(self) -> list["Conversation"]:
        return list(self.select_for_update(no_key=True, of=["self"]).order_by("id"))


class Conversation(models.Model):
    id = IdField(primary_key=True, default=new_conversation_id, editable=False)
    name = models.CharField(max_length=100)
    members = models.ManyToManyField(Principal, through="Member", related_name="conversations")
    lead = models.ForeignKey(
        Agent,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        db_constraint=False,
        help_text="Answers a person who mentions nobody.",
    )
    creator = models.ForeignKey(
        Principal, models.SET_NULL, null=True, editable=False, related_name="+", db_constraint=False
    )
    home_of = models.OneToOneField(
        Agent, models.SET_NULL, null=True, editable=False, related_name="home"
    )
    directory = models.TextField(
        null=True, editable=False, help_text="The folder in which agents with roots are woken."
    )
    key = models.CharField(
        max_length=200,
        null=True,
        editable=False,
        help_text="A product's id for a user, if this is that user's conversation.",
    )
    timezone = models.CharField(max_length=64, blank=True, editable=False, help_text="That user's.")
    created_at = models.DateTimeField(default=now, editable=False)
    dissolved_at = models.DateTimeField(null=True, editable=False)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        ordering = ["created_at", "id"]
        indexes = [
            models.Index(
                name="conversation_without_key", fields=["id"], condition=models.Q(key=None)
            )
        ]
        constraints = [
            models.UniqueConstraint(name="one_conversation_for_a_key", fields=["key", "lead"]),
            models.UniqueConstraint(
                name="one_conversation_for_a_folder",
                fields=["directory"],
                condition=models.Q(dissolved_at=None, directory__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Member(models.Model):
    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    principal = models.ForeignKey(Principal, models.CASCADE, db_constraint=False)
    joined_at = models.DateTimeField(default=now, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="member_once", fields=["conversation", "principal"])
        ]

    def __str__(self) -> str:
        return f"{self.principal} in {self.conversation}"


class Discussion(models.Model):
    """The time after a person's message in which agents may wake each other."""

    conversation = models.OneToOneField(Conversation, models.CASCADE, primary_key=True)
    first_message_id = IdField(help_text="Replies are counted from here.")
    ends_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Discussion in {self.conversation}"
