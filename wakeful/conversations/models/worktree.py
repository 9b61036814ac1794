from django.db import models

from wakeful.accounts.models import Agent
from wakeful.conversations.models.conversation import Conversation
from wakeful.db.ids import OptionalIdField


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
