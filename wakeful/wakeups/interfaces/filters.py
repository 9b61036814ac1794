"""The query parameters that filter a REST list of wake-ups."""

import json
from collections.abc import Mapping
from typing import Any

from django.db.models import Count, Q, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Contains
from django_filters import rest_framework as filters

from wakeful.accounts.models import Agent, Principal, Team
from wakeful.api.inputs import tidy_name
from wakeful.api.lists import WordFilter
from wakeful.auth.authentication import caller_of
from wakeful.auth.views import ByConversation
from wakeful.conversations.models import Conversation, Member
from wakeful.wakeups.access import id_starts_with, ids_like, own_list
from wakeful.wakeups.models import ALL, ANY_ACTIVE, Status, WakeupQuerySet
from wakeful.wakeups.operations.transfer import depending_on
from wakeful.wakeups.options import EVERY_KIND
from wakeful.wakeups.policy import W


class WakeupFilter(ByConversation):
    SEARCHES = "conversation", "conversation_key", "agent", "id"

    status = WordFilter(
        [*Status.values, ANY_ACTIVE, ALL],
        method="with_status",
        help_text="Filter by status. Default: pending.",
    )
    thread = filters.CharFilter("thread_id", help_text="Only wake-ups that post in this thread.")
    agent = filters.CharFilter(method="that_wake", help_text="Only wake-ups that wake this agent.")
    name = filters.CharFilter(method="named", help_text="Filter by name, ignoring case.")

    def __init__(self, data: Mapping[str, Any] | None = None, *args: Any, **kwargs: Any) -> None:
        given = {name: value for name, value in (data or {}).items() if value}
        super().__init__({"status": Status.PENDING} | given, *args, **kwargs)

    def filter_queryset(self, rows: Any) -> Any:
        rows, asked = super().filter_queryset(rows), self.form.cleaned_data
        is_a_search = (
            any(map(asked.get, self.SEARCHES)) or asked["status"] == Status.AWAITING_APPROVAL
        )
        is_one_agents = "name" in self.request.parser_context["kwargs"]
        return rows if is_a_search or is_one_agents else own_list(caller_of(self.request), rows)

    def with_status(self, rows: WakeupQuerySet[W], name: str, status: str) -> WakeupQuerySet[W]:
        return rows.with_status(status)

    def named(self, rows: WakeupQuerySet[W], name: str, wanted: str) -> WakeupQuerySet[W]:
        return rows.named(wanted)

    def that_wake(self, rows: WakeupQuerySet[W], name: str, agent: str) -> WakeupQuerySet[W]:
        found = Agent.objects.filter(name=tidy_name(agent)).first()
        return rows.filter(waking(found)) if found else rows.none()


class AnyKindFilter(WakeupFilter):
    kind = WordFilter(EVERY_KIND)
    id = filters.CharFilter(
        method="starting",
        help_text="Filter by the start of an id, with or without a prefix like `sch_`.",
    )
    depends_on = filters.CharFilter(
        method="depending",
        help_text="Only active wake-ups that belong to this member, or wake this member.",
    )

    def depending(self, rows: WakeupQuerySet[W], name: str, member: str) -> WakeupQuerySet[W]:
        found = Principal.objects.active().filter(name=tidy_name(member)).first()
        wakeups = depending_on(caller_of(self.request), found) if found else []
        return rows.filter(pk__in=[each.pk for each in wakeups])

    def starting(self, rows: WakeupQuerySet[W], name: str, start: str) -> WakeupQuerySet[W]:
        # A product's users are matched by whole id only: a short prefix would hit a stranger's.
        near = own_list(caller_of(self.request), rows)
        return rows.filter(pk__in=ids_like(start)) | near.filter(id_starts_with(start))


def waking(agent: Principal) -> Q:
    """Build the filter for wake-ups that wake the agent. It mirrors each kind's `responders`."""
    teams = Team.objects.filter(Q(members=agent.pk) | Q(coordinator=agent.pk)).distinct()
    names = [agent.name, *teams.values_list("name", flat=True)]
    # Match both spellings: SQLite escapes non-ASCII in JSON text, and PostgreSQL does not.
    spellings = {spelt for name in names for spelt in (f'"{name}"', json.dumps(name))}
    as_text = Cast("mentions", TextField())
    mentioned = ~Q(mentions=[]) & Q(*(Contains(as_text, s) for s in spellings), _connector=Q.OR)

    its_own = Conversation.objects.filter(members=agent.pk)
    agents = Member.objects.filter(conversation__in=its_own, principal__is_agent=True)
    alone = agents.values("conversation").annotate(agents=Count("id")).filter(agents=1)
    by_default = Q(conversation__in=its_own.filter(lead=agent.pk)) | (
        Q(kind="schedule", conversation__in=its_own.filter(lead=None))
        & (Q(created_by=agent.pk) | Q(silent=True, conversation__in=alone.values("conversation")))
    )
    return Q(agent=agent.pk) | mentioned | (Q(agent=None, mentions=[]) & by_default)
