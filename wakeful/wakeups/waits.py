"""What a queued run waits for: a code that the database works out, and a sentence for each code.

Only a run's own wait is stored. What it shares with others, such as an agent that is down, is
looked up, so that one outage writes one row and not thousands.
"""

from datetime import datetime
from typing import TypeVar

from django.db.models import Case, CharField, Count, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Concat, Least

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution, GeneralPause, WaitingFor
from wakeful.conversations.models.execution import LANE
from wakeful.conversations.queries import pauses_beyond
from wakeful.db import clock
from wakeful.words import counted, in_words

Runs = TypeVar("Runs", bound=QuerySet[Execution])

AGENT_AND_LANE = Concat("agent", Value(" "), LANE, output_field=CharField())


def with_waits(runs: Runs) -> Runs:
    """Annotate each run with `waiting_for`, which is None unless the run is queued."""
    now, agents = clock.now(), Agent.objects.order_by()
    running = Execution.objects.running().order_by()
    capacity = Least("agent__capacity", Coalesce("agent__reduced_capacity", "agent__capacity"))
    full = running.values("agent").annotate(count=Count("*")).filter(count__gte=capacity)
    guards = [WaitingFor.PAUSED, WaitingFor.BUDGET, WaitingFor.CHECKOUT]
    is_guarded = Q(put_off_for__in=guards, look_at__gt=now)
    waits = {
        WaitingFor.USAGE_LIMIT: Q(agent__in=agents.filter(limited_until__gt=now)),
        WaitingFor.AGENT_DOWN: Q(agent__in=agents.filter(down_since__isnull=False)),
        WaitingFor.RETRY: Q(look_at__gt=now),
        WaitingFor.EARLIER_RUN: Q(agent_and_lane__in=running.values(busy=AGENT_AND_LANE)),
        WaitingFor.CAPACITY: Q(agent__in=full.values("agent")),
    }
    pauses = GeneralPause.objects.lasting_beyond(now).order_by()
    is_here = Q(conversation=None) | Q(conversation=OuterRef("conversation"))
    is_paused = Q(Exists(pauses.filter(is_here)), wakeup_id__isnull=False)
    is_restored = Exists(pauses.exclude(snapshot_at=None))
    waiting_for = Case(
        When(~Q(status=Execution.Status.QUEUED), then=None),
        When(put_off_for=WaitingFor.PERSON, look_at__gt=now, then=F("put_off_for")),
        When(is_paused | is_restored, then=Value(WaitingFor.PAUSED.value)),
        When(members_left__gt=0, then=Value(WaitingFor.EARLIER_RUN.value)),
        When(is_guarded, then=F("put_off_for")),
        *(When(applies, then=Value(code.value)) for code, applies in waits.items()),
        default=Value(WaitingFor.WORKER.value),
        output_field=CharField(),
    )
    return runs.alias(agent_and_lane=AGENT_AND_LANE).annotate(waiting_for=waiting_for)


def wait_in_words(run: Execution) -> str:
    """Say what a run from `with_waits` is waiting for. Return "" if it is not queued."""

    def at(instant: datetime | None) -> str:
        return in_words(instant or clock.now(), run.zone)

    agent = run.agent
    match run.waiting_for:
        case WaitingFor.EARLIER_RUN if run.members_left:
            return f"It waits for {counted(run.members_left, 'member')} of its team to answer."
        case WaitingFor.EARLIER_RUN:
            return f"It waits for an earlier run of {agent} here to end."
        case WaitingFor.CAPACITY if agent.reduced_capacity:
            return f"It waits its turn: {agent} refused calls, so its load is raised slowly."
        case WaitingFor.CAPACITY:
            return f"It waits its turn: {agent} has {counted(agent.capacity, 'run')} at a time."
        case WaitingFor.RETRY:
            return f"It waits to be tried again at {at(run.look_at)}."
        case WaitingFor.AGENT_DOWN:
            since = at(agent.down_since)
            return f"It waits for {agent}, which has been down since {since}. {agent.down_error}"
        case WaitingFor.USAGE_LIMIT:
            return f"It waits for its agent's usage limit until {at(agent.limited_until)}."
        case WaitingFor.BUDGET:
            return f"It waits until {at(run.look_at)}, since the day's budget is spent."
        case WaitingFor.PAUSED if any(each.stops(run) for each in pauses_beyond(clock.now())):
            return "It waits while everything is paused."
        case WaitingFor.PAUSED if not agent.autonomy:
            return f"It waits while the autonomy of {agent} is off."
        case WaitingFor.PAUSED:
            return f"It waits while its {run.triggered_by} is paused."
        case WaitingFor.CHECKOUT:
            return "It waits for another run that may write in its folder to end."
        case WaitingFor.PERSON:
            whom = (
                "an operator to allow a call" if run.asked[-1].tool else "an answer to its question"
            )
            return f"It waits for {whom}, until {at(run.look_at)}."
        case WaitingFor.WORKER:
            return agent.absence(clock.now()) or "It waits for a worker to take it."
    return ""
