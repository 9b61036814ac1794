"""Who sees what. REST, tools, chat and pages all ask here."""

from typing import overload

from django.db.models import Q

from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.db.ids import tidy_id
from wakeful.errors import NotFound, quote
from wakeful.timing.words import listed
from wakeful.wakeups.models import Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import POLICIES, W


@overload
def visible_to(caller: Caller, model: type[Execution]) -> ExecutionQuerySet: ...
@overload
def visible_to(caller: Caller, model: type[W]) -> WakeupQuerySet[W]: ...
def visible_to(caller: Caller, model: type[Execution] | type[W]) -> object:
    """The wake-ups or the executions that the caller may read.

    - A person sees all that is in the open conversations that they are a member of.
    - An operator also sees every execution and every reminder, except in the console. As a
      manager they see everything.
    - An agent sees its own executions and reminders. With the tool group for timers or schedules,
      it sees those where it is working, and its own elsewhere. At work in a folder it sees only
      what is in that folder's conversation; at work elsewhere, nothing of any folder.
    """
    rows, agent = model.objects.all(), caller.agent
    here = Q(conversation__in=caller.conversations().order_by().values("pk"))
    oversees = caller.is_operator and not caller.in_console
    if caller.manages or (oversees and model is Execution):
        return rows
    if not agent:
        return rows.filter(here | Q(agent__isnull=False) if oversees else here)
    if model is Execution:
        # A run's token still finds its execution after a dissolve, so a late result gets 409.
        its_run = Q(conversation=caller.execution.conversation_id) if caller.execution else here
        return rows.filter(its_run, agent=agent)
    reminders = Q(agent=agent)
    if caller.execution or caller.place:
        # A run must not carry text out of a folder, or a conversation that its agent has left.
        its_own = caller.within_its_folder(Caller(agent).conversations())
        reminders &= Q(conversation__in=its_own.order_by().values("pk"))
    granted = [kind for kind, policy in POLICIES.items() if caller.has(policy.tool_group)]
    in_reach = Q(conversation=caller.working_in) | Q(created_by=agent)
    return rows.filter(reminders | (Q(agent=None, kind__in=granted) & here & in_reach))


def wakeups_of_kind(caller: Caller, model: type[W]) -> WakeupQuerySet[W]:
    """For a kind's own routes and tools, which tell an agent which tool group it lacks."""
    caller.must_have(POLICIES[model.KIND].tool_group)
    return visible_to(caller, model)


def find_among(wakeups: WakeupQuerySet[W], wakeup_id: str) -> W:
    """The wake-ups are of one kind, so the id's prefix may be left out."""
    prefix = f"{POLICIES[wakeups.model.KIND].id_prefix}_"
    if wakeup := wakeups.filter(pk=prefix + tidy_id(wakeup_id).removeprefix(prefix)).first():
        return wakeup
    raise NotFound(f"There is no {wakeups.model.KIND} {quote(wakeup_id)}.")


def find_wakeup(caller: Caller, wakeup_id: str) -> Wakeup:
    """A wake-up of any kind."""
    id = tidy_id(wakeup_id)
    for policy in POLICIES.values():
        if id.startswith(f"{policy.id_prefix}_"):
            return find_among(wakeups_of_kind(caller, policy.model), wakeup_id)
    ids = [f"{policy.id_prefix}_{id}" for policy in POLICIES.values()]
    if wakeup := visible_to(caller, Wakeup).filter(pk__in=ids).first():
        return wakeup
    raise NotFound(f"There is no {listed(POLICIES, 'or')} {quote(wakeup_id)}.")


def find_execution(caller: Caller, execution_id: str) -> Execution:
    visible = visible_to(caller, Execution).select_related("agent", "message", "requester")
    if execution := visible.filter(pk=tidy_id(execution_id)).first():
        return execution
    raise NotFound(f"There is no execution {quote(execution_id)}.")
