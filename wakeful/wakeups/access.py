"""Which wake-ups, runs and events a caller may see, and how to find one by id or name."""

from typing import overload

from django.db.models import Exists, OuterRef, Q, QuerySet

from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.db.ids import tidy_id
from wakeful.errors import Invalid, NotFound, quote
from wakeful.events.models import Event
from wakeful.wakeups.models import Wakeup, WakeupQuerySet
from wakeful.wakeups.policy import POLICIES, W
from wakeful.wakeups.waits import with_waits
from wakeful.words import listed


@overload
def visible_to(caller: Caller, model: type[Execution]) -> ExecutionQuerySet: ...
@overload
def visible_to(caller: Caller, model: type[W]) -> WakeupQuerySet[W]: ...
def visible_to(caller: Caller, model: type[Execution] | type[W]) -> object:
    """The wake-ups or the executions that the caller may read.

    - A person sees all that is in the open conversations that they are a member of.
    - An operator also sees every execution, every reminder and all that is in keyed
      conversations, except in the console. As a manager they see everything.
    - An agent sees its own executions and reminders. With the tool group for timers or schedules,
      it sees those where it is working, and its own elsewhere. At work in a folder, or for one
      user, it sees only what is in that conversation; at work elsewhere, nothing of those.
    - A run also sees the loop that woke it.
    """
    rows, agent = model.objects.all(), caller.agent
    here = Q(conversation__in=caller.conversations().order_by().values("pk"))
    oversees = caller.is_operator and not caller.in_console
    if caller.manages or (oversees and model is Execution):
        return rows
    if not agent:
        overseen = Q(agent__isnull=False) | Q(conversation__key__isnull=False)
        return rows.filter(here | overseen if oversees else here)
    if caller.confined_to:
        rows = rows.filter(conversation=caller.confined_to)
    else:  # An agent may be in very many conversations, so membership is tested per row.
        here = Q(Exists(caller.conversations().filter(pk=OuterRef("conversation"))))
    if model is Execution:
        # A run's token finds its execution even after a dissolve, so that a late result gets 409.
        its_run = Q(conversation=caller.execution.conversation_id) if caller.execution else here
        return rows.filter(its_run, agent=agent)
    reminders = Q(agent=agent)
    if caller.execution or caller.place:
        # A run must not carry text out of a folder, or a conversation that its agent has left.
        its_own = caller.within_reach(Conversation.objects.open().filter(members=agent))
        reminders &= Q(conversation__in=its_own.order_by().values("pk"))
    granted = [
        kind for kind, policy in POLICIES.items() if caller.has_group(policy.rights.read.group)
    ]
    in_reach = Q(conversation=caller.working_in) | Q(created_by=agent)
    others = (Q(agent=None, kind__in=granted) & in_reach) | Q(pk=caller.loop_id)
    return rows.filter(reminders | (others & here))


def own_list(caller: Caller, wakeups: WakeupQuerySet[W]) -> WakeupQuerySet[W]:
    """Leave out the wake-ups of a product's users, which an operator must ask for explicitly."""
    return wakeups if caller.agent else wakeups.filter(conversation__key=None)


def events_heard_by(caller: Caller) -> QuerySet[Event]:
    events = Event.objects.all()
    return events if caller.manages else events.heard_in(caller.conversations())


def wakeups_of_kind(caller: Caller, model: type[W]) -> WakeupQuerySet[W]:
    """Return the visible wake-ups of one kind, or refuse and name the missing tool group."""
    if not (caller.loop_id or "").startswith(f"{POLICIES[model.KIND].id_prefix}_"):
        caller.require(POLICIES[model.KIND].rights.read._replace(tool=""))
    return visible_to(caller, model)


def listed_for(caller: Caller) -> WakeupQuerySet[Wakeup]:
    """Return the visible wake-ups. A run with `allowed_tools` gets only the kinds it may list."""
    rows = visible_to(caller, Wakeup)
    if caller.allowed_tools is None:
        return rows
    kinds = [kind for kind, policy in POLICIES.items() if caller.may(policy.rights.read)]
    return rows.filter(Q(kind__in=kinds) | Q(pk=caller.loop_id))


def find_among(caller: Caller, wakeups: WakeupQuerySet[W], wakeup_id: str) -> W:
    """Find a wake-up of one kind by id or name. The id's prefix may be left out."""
    prefix = f"{POLICIES[wakeups.model.KIND].id_prefix}_"
    by_id = wakeups.filter(pk=prefix + tidy_id(wakeup_id).removeprefix(prefix))
    if wakeup := by_id.first() or _by_name(_name_scope(caller, wakeups), wakeup_id):
        return wakeup
    raise NotFound(f"There is no {wakeups.model.KIND} {quote(wakeup_id)}.")


def find_wakeup(caller: Caller, wakeup_id: str, conversation_id: str | None = None) -> Wakeup:
    """Find a wake-up of any kind by id or name. `conversation_id` narrows a search by name."""
    id, visible = tidy_id(wakeup_id), visible_to(caller, Wakeup)
    for policy in POLICIES.values():
        if id.startswith(f"{policy.id_prefix}_"):
            return find_among(caller, wakeups_of_kind(caller, policy.model), wakeup_id)
    ids = [f"{policy.id_prefix}_{id}" for policy in POLICIES.values()]
    here = (
        visible.filter(conversation=conversation_id)
        if conversation_id
        else _name_scope(caller, visible)
    )
    if wakeup := visible.filter(pk__in=ids).first() or _by_name(here, wakeup_id):
        return wakeup
    raise NotFound(f"There is no {listed(POLICIES, 'or')} {quote(wakeup_id)}.")


def ids_like(typed: str) -> list[str]:
    """Return the ids that the typed text could mean: itself, and itself with each kind's prefix."""
    prefixes = ["", *(f"{policy.id_prefix}_" for policy in POLICIES.values())]
    return [prefix + tidy_id(typed) for prefix in prefixes]


def id_starts_with(typed: str) -> Q:
    return Q(*(Q(id__startswith=id) for id in ids_like(typed)), _connector=Q.OR)


def _name_scope(caller: Caller, wakeups: WakeupQuerySet[W]) -> WakeupQuerySet[W]:
    """Limit a search by name.

    Names that a product's user chose apply only in their conversation.
    """
    return wakeups if caller.keyed else wakeups.filter(conversation__key=None)


def _by_name(wakeups: WakeupQuerySet[W], name: str) -> W | None:
    """Return the active wake-up with this name, or else the newest one that had it."""
    named = wakeups.named(name.strip().strip("`"))
    active = list(named.active()[:10])
    if len(active) > 1:
        raise Invalid(f"Several are called {quote(name)}: {listed(map(str, active))}. Use the id.")
    return active[0] if active else named.order_by("created_at").last()


def runs_shown_to(caller: Caller) -> ExecutionQuerySet:
    """Return the executions that the caller may read, with the related data needed to show them."""
    return with_waits(visible_to(caller, Execution).select_related("agent", "message", "requester"))


def find_execution(caller: Caller, execution_id: str) -> Execution:
    if execution := runs_shown_to(caller).filter(pk=tidy_id(execution_id)).first():
        return execution
    raise NotFound(f"There is no execution {quote(execution_id)}.")
