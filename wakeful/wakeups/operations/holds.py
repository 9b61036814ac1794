"""Bringing holds up to date when agents or members change."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q

from wakeful.accounts.models import Agent
from wakeful.db import clock
from wakeful.wakeups import transitions
from wakeful.wakeups.firing.record import commit
from wakeful.wakeups.models import Status, Wakeup
from wakeful.wakeups.policy import policy_of, rosters_for

AT_ONCE = 500


def recheck(locked: Sequence[Wakeup]) -> None:
    """Hold those whose agents lack autonomy, and lift the holds that a change of agents can."""
    pending, now = [each for each in locked if each.status == Status.PENDING], clock.now()
    rosters, steps = rosters_for(pending), []
    for wakeup in pending:
        is_held = policy_of(wakeup).lacks_autonomy(wakeup, rosters[wakeup.conversation_id])
        steps.append(transitions.follow_agents(wakeup, is_held, now))
    commit(steps, now)


def recheck_agent(agent: Agent) -> None:
    """Recheck all of an agent's wake-ups, a few to a transaction, since it may have a million.

    Each is locked, and not only the held: a poller may be putting a hold on one just now.
    """
    its_own = Q(agent=agent) | Q(agent=None, conversation__in=agent.conversations.all())
    ids = list(Wakeup.objects.all().filter(its_own).pending().values_list("id", flat=True))
    for start in range(0, len(ids), AT_ONCE):
        with transaction.atomic():
            recheck(list(Wakeup.objects.all().filter(pk__in=ids[start : start + AT_ONCE]).locked()))
