"""The inbox: everything that needs a person's attention. Each query here has a partial index."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path

from django.db import transaction
from django.db.models import Count, Exists, Max, OuterRef, QuerySet

from wakeful.accounts.models import Agent
from wakeful.accounts.models.agent import is_away
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Activity, Execution, Message, Worktree
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.conversations.threads import mark_read, unread_by
from wakeful.runners.table import PRESETS
from wakeful.runs.worktrees import worktrees_seen_by
from wakeful.wakeups.access import visible_to
from wakeful.wakeups.models import Firing, Wakeup, WakeupQuerySet
from wakeful.wakeups.models.wakeup import IN_TROUBLE

MOST_COUNTED = 1000
DISMISSABLE = "misses", "failures", "unread"
"""The parts that can be dismissed. Other items leave the inbox when their cause is resolved."""


class Inbox:
    """The items in a person's own conversations. An operator's inbox has the same scope."""

    def __init__(self, caller: Caller, now: datetime) -> None:
        self.caller, self.now = replace(caller, in_console=True), now
        self.places = self.caller.conversations().order_by().values("pk")

    @cached_property
    def counts(self) -> dict[str, int]:
        rows = {
            "questions": self.questions,
            "wakeups": self.wakeups,
            "agents": self.agents,
            "misses": self.misses,
            "failures": self.failures,
        }
        counts = {
            n: each.order_by().values("pk")[:MOST_COUNTED].count() for n, each in rows.items()
        }
        return counts | {"worktrees": len(self.worktrees), "unread": len(self._unread)}

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def questions(self) -> ExecutionQuerySet:
        """The runs that wait for an answer.

        Operators also see programs' requests for permission anywhere, as only they can grant them.
        """
        asking = Execution.objects.asking(self.now)
        mine = asking.filter(conversation__in=self.places)
        if not self.caller.is_operator:
            return mine
        others = asking.filter(agent__runner__in=PRESETS).exclude(conversation__in=self.places)
        return mine | asking.filter(pk__in=[run.pk for run in others[:100] if run.asked[-1].tool])

    @property
    def wakeups(self) -> WakeupQuerySet[Wakeup]:
        """The wake-ups that await approval, have a finding, are failing, or are held or stopped."""
        return visible_to(self.caller, Wakeup).active().filter(IN_TROUBLE)

    @property
    def agents(self) -> QuerySet[Agent]:
        return self.caller.known_agents().filter(is_away(self.now))

    @property
    def misses(self) -> QuerySet[Firing]:
        return Firing.objects.filter(needs_a_look=True, wakeup__conversation__in=self.places)

    @property
    def failures(self) -> ExecutionQuerySet:
        """The runs that have failed, or were denied a permission."""
        return visible_to(self.caller, Execution).filter(needs_a_look=True)

    @cached_property
    def worktrees(self) -> list[Worktree]:
        """The idle worktrees. Each has work in it, since a run removes a worktree that has none."""
        rows = list(worktrees_seen_by(self.caller).filter(is_made=True)[:MOST_COUNTED])
        if not rows:
            return []
        at_work = (Execution.objects.running(), Execution.objects.asking(self.now))
        in_use = {p for runs in at_work for p in runs.values_list("changes__worktree", flat=True)}
        return [each for each in rows if each.path not in in_use and Path(each.path).exists()]

    def unread(self, limit: int) -> list[tuple[Message, int]]:
        """Return each conversation's last unread message, and its number of unread threads.

        The messages outside any thread count as one thread.
        """
        counts = dict(self._unread[:limit])
        last = Message.objects.filter(pk__in=counts).select_related("author", "conversation")
        return [(each, counts[each.id]) for each in last.order_by("-id")]

    @transaction.atomic
    def dismiss(self, part: str, before: datetime, id: str | None = None) -> None:
        """Dismiss one item, or all the items of a part, up to the time `before`.

        Read marks are per person, but a miss or a failure is dismissed for everyone.
        """
        if part == "unread":
            was_shown = Message.objects.filter(pk=OuterRef("message_id"), created_at__lte=before)
            places = self._places_unread.filter(Exists(was_shown))
            mark_read(self.caller.principal, places.filter(conversation=id) if id else places)
            return
        rows = (
            self.misses.filter(fired_at__lte=before)
            if part == "misses"
            else self.failures.filter(finished_at__lte=before)
        )
        (rows.filter(pk=id) if id else rows).update(needs_a_look=False)

    @property
    def _places_unread(self) -> QuerySet[Activity]:
        """The unread threads, except in bridged rooms, which people read in their chat app."""
        return unread_by(self.caller.principal, self.caller.conversations().filter(room=None))

    @cached_property
    def _unread(self) -> list[tuple[str, int]]:
        by_conversation = self._places_unread.order_by().values("conversation")
        rows = by_conversation.annotate(last=Max("message_id"), count=Count("*")).order_by("-last")
        return list(rows.values_list("last", "count")[:MOST_COUNTED])
