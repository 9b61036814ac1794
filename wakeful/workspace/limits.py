"""While an agent's plan is at a usage limit, all of that agent's work waits."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wakeful.accounts.models import Agent, Principal
from wakeful.conversations.chat.posting import OWNER, Post, notice
from wakeful.conversations.executions.results import UNKNOWN_WAIT, end_of_wait, is_given_up
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.runners.outcomes import Limited
from wakeful.timing import find_zone
from wakeful.words import in_words

SAME_LIMIT = timedelta(minutes=5)
"""A run that meets a limit so soon after a wait has found that it had not reset after all."""


def impose(met: Sequence[tuple[Execution, Limited]], now: datetime) -> list[Post]:
    """Make the agents wait, and return a notice for each limit that is news."""
    notices = []
    for attempt, limit in sorted(met, key=lambda each: each[0].agent_id):
        agent = Agent.objects.select_for_update(no_key=True, of=["self"]).get(pk=attempt.agent_id)
        before, until = agent.limited_until, end_of_wait(limit, now)
        Agent.objects.filter(pk=agent.pk).update(limited_until=max(until, before or until))
        if not _was_told(attempt, before, until, now):
            notices += _notices(attempt, limit, until, now)
    return notices


def lift(agent: Agent) -> None:
    """Try its work now. If the limit still holds, the first run finds that out."""
    Agent.objects.filter(pk=agent.pk).update(limited_until=None)
    Execution.objects.queued().filter(agent=agent, limited=True).update(look_at=None)
    dispatchers.ring()


def _was_told(attempt: Execution, before: datetime | None, until: datetime, now: datetime) -> bool:
    """Whether this is the agent's last limit again, with much the same reset."""
    if not before or before <= (attempt.started_at or now) - SAME_LIMIT:
        return False
    return until <= max(before, now) + UNKNOWN_WAIT


def _notices(attempt: Execution, limit: Limited, until: datetime, now: datetime) -> list[Post]:
    """For the person who asked, and for the owner, whose plan it is."""
    time, agent = in_words(until, find_zone(attempt.timezone)), attempt.agent
    wait = f"waits until {time}" if until == limit.resets_at else f"is tried again from {time}"
    text = f"{agent} has reached its usage limit. Its work {wait}, and goes on by itself."
    notices, person = [], attempt.requester_id or OWNER
    if attempt.conversation_key:
        return [notice(agent.home.id, None, text, now, OWNER)]
    if not is_given_up(attempt, limit):  # Its failure is told, with the time of the reset.
        notices.append(notice(attempt.conversation_id, attempt.thread_id, text, now, person))
    if person not in (OWNER, Principal.objects.owner().pk):
        notices.append(notice(agent.home.id, None, text, now, OWNER))
    return notices
