"""The fast path of finding the run that an agent is calling from."""

from typing import Any

from django.db.models import Q, QuerySet

from wakeful.conversations.models import Execution
from wakeful.conversations.models.execution import AGENT_ID
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load


def deepest_run(agent: int, conversation: str | None, session: str) -> Execution | None:
    """Find the agent's running run with the longest chain behind it: in that conversation or,
    with none given, in any that is not keyed.
    """
    shape = {"is_confined": bool(conversation), "in_session": bool(session)}
    return next(iter(load(Execution, _deepest_run(agent, conversation, session, **shape))), None)


@compiled
def _deepest_run(
    agent: int, conversation: str | None, session: str, *, is_confined: bool, in_session: bool
) -> QuerySet[Any, Any]:
    here = Q(conversation=conversation) if is_confined else Q(conversation_key=None)
    running = Execution.objects.running().alias(whose=AGENT_ID).filter(here, whose=agent)
    running = running.filter(session=session) if in_session else running
    return running.order_by("-depth", "-id").values_list(*columns(Execution))[:1]
