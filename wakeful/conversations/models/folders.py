"""What a run in a folder leaves behind: its thread's session, and its worktree."""

from django.db import models
from django.db.models import Q

from wakeful.accounts.models import Agent
from wakeful.conversations.models.conversation import Conversation
from wakeful.conversations.models.message import Message
from wakeful.db.ids import OptionalIdField
from wakeful.runners.table import PRESETS


class ThreadSession(models.Model):
    """The session that an agent's next run resumes, in one thread of a folder's conversation."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="sessions")
    thread = models.ForeignKey(
        Message, models.CASCADE, null=True, related_name="+", help_text="None: outside any thread."
    )
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+", db_index=False)
    session = models.CharField(max_length=100, blank=True, help_text="Blank: it starts a new one.")
    totals = models.JSONField(default=dict, help_text="What it has used, as last reported.")
    followed = models.CharField(
        max_length=100,
        blank=True,
        default="",
        db_default="",
        help_text="A person's session. Runs start from it whenever they have said more there.",
    )
    is_for_a_job = models.BooleanField(default=False, db_default=False)
    from_outside = models.BooleanField(
        default=False, db_default=False, help_text="A stranger's text has come into the thread."
    )
    memory = models.JSONField(null=True, help_text="What its next run needs to know of its last.")

    class Meta:
        indexes = [models.Index(name="session_by_id", fields=["agent", "session"])]
        constraints = [
            models.UniqueConstraint(name="one_session_for_a_thread", fields=["thread", "agent"]),
            models.UniqueConstraint(
                name="one_session_outside_threads",
                fields=["conversation", "agent"],
                condition=Q(thread=None),
            ),
        ]

    def __str__(self) -> str:
        return self.session

    @property
    def resume_command(self) -> str | None:
        folder = (self.memory or {}).get("resume_in") or self.conversation.directory
        return resume_command(self.agent, folder, self.session)


def resume_command(agent: Agent, directory: str | None, session: str | None) -> str | None:
    """Return the shell command that resumes the session, or None if there is none."""
    preset = PRESETS.get(agent.runner)
    return preset.resume_command(directory, session) if preset and directory and session else None


class Worktree(models.Model):
    """A git worktree that Wakeful has made. Its row lasts for as long as its folder does."""

    path = models.TextField(unique=True)
    repository = models.TextField()
    git_dir = models.TextField(help_text="Its own folder inside the repository's `.git`.")
    branch = models.TextField()
    base = models.CharField(max_length=64, help_text="The commit at which its branch began.")
    base_branch = models.TextField(null=True)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="+")
    agent = models.ForeignKey(Agent, models.SET_NULL, null=True, related_name="+", db_index=False)
    thread_id = OptionalIdField(null=True)
    wakeup_id = OptionalIdField(null=True)
    is_made = models.BooleanField(default=False, help_text="False until git has finished it.")
    created_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.branch
