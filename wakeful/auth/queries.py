"""The precompiled query for the run that an agent is calling from."""

from typing import Any

from django.db.models import Q, QuerySet

from wakeful.conversations.models import Execution
from wakeful.conversations.models.execution import AGENT_ID
from wakeful.db.compiled import compiled
from wakeful.db.drafts import columns, load


def deepest_run(agent: int, conversation: str | None, session: str) -> Execution | None:
    """Return the agent's running run with the greatest chain depth.

    Look in `conversation` or, if that is None, in all conversations that are not keyed.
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
