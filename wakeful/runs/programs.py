"""Building the runner of an agent that is a program, with one run's permissions and variables."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.conf import settings
from django.db.models import Min, Q, QuerySet

from wakeful.conversations.models import Execution, Message, ThreadSession
from wakeful.events.models import Event
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.command import Access, CommandRunner
from wakeful.runners.questions import ALWAYS_RULE, Question
from wakeful.tools.registry import TOOLS
from wakeful.wakeups.models import Wakeup
from wakeful.words import listed


def program_of(run: Execution) -> CommandRunner | None:
    """Build the runner, before `apply_grants`. Return None if the agent is not a program."""
    agent = run.agent
    if not issubclass(agent.runner_class, CommandRunner):
        return None
    make: Callable[..., CommandRunner] = agent.runner_class
    passed = () if run.only_reads else tuple(agent.pass_env)
    rules = tuple(rule for rule in run.allow or () if not ALWAYS_RULE.fullmatch(rule))
    unasked, data_folder = agent.unasked and not run.only_reads, settings.WAKEFUL_HOME.resolve()
    access = Access(rules, only_rules=run.only_reads, unasked=unasked, data_folder=data_folder)
    program = make(tuple(agent.command), run.workspace, passed, access=access)
    if isinstance(program, CodingRunner):
        program.wakeful_tools = tuple(TOOLS)
    return program


def wakeups_of(runs: Sequence[Execution]) -> dict[str, Wakeup]:
    """Load the wake-ups of the programs' runs, by id, to read their current grants."""
    of_programs = (run for run in runs if issubclass(run.agent.runner_class, CommandRunner))
    return Wakeup.objects.in_bulk({run.wakeup_id for run in of_programs if run.wakeup_id})


def apply_grants(run: Execution, program: CommandRunner, wakeup: Wakeup | None) -> tuple[str, ...]:
    """Give the program the permissions and variables that an operator granted its wake-up.

    They are withheld if the run reads another member's words. The result is then a note of that.
    """
    current = wakeup or run  # A grant that was revoked while the run waited stays revoked.
    if not (current.allow or current.pass_env):
        program.access = replace(program.access, rules=())
        return ()
    if others := _others_heard_by(run, wakeup):
        program.access = replace(program.access, rules=())
        return (
            f"It ran without its own permissions and variables, since it reads what "
            f"{listed(others)} wrote. To have them again, cancel it and set it anew.",
        )
    rules = tuple(rule for rule in program.access.rules if rule in (current.allow or ()))
    always = tuple(found[1] for found in map(ALWAYS_RULE.fullmatch, current.allow or ()) if found)
    program.access = replace(program.access, rules=rules, always=always)
    program.passed_variables += tuple(
        n for n in run.pass_env or () if n in (current.pass_env or ())
    )
    return ()


def _others_heard_by(run: Execution, wakeup: Wakeup | None) -> list[str]:
    """Name the members, other than operators and its agent, whose words the run is given."""
    limit = settings.WAKEFUL_HISTORY_LIMIT if run.history_limit is None else run.history_limit
    here = Q(thread=run.thread_id) | Q(pk=run.thread_id) if run.thread_id else Q(thread=None)
    sessions = ThreadSession.objects.filter(conversation=run.conversation_id, agent=run.agent_id)
    followed = sessions.filter(thread=run.thread_id).exclude(followed="").values("followed")
    here |= Q(thread__in=sessions.filter(session__in=followed).values("thread"))
    said = Message.objects.filter(here, conversation=run.conversation_id, silent=False)
    if not (run.session and limit):  # A session remembers further back than the history goes.
        latest = said.exclude(pk=run.message_id).order_by("-id").values_list("id", flat=True)
        said = said.filter(pk__in=list(latest[:limit]))
    theirs = said.filter(author__is_operator=False).exclude(author=run.agent_id)
    theirs = theirs.exclude(wakeup_id=run.wakeup_id) if run.wakeup_id else theirs
    names = theirs.values_list("author__name", flat=True)
    event = Event.objects.filter(pk=run.event_id, author__is_operator=False)
    senders = event.values_list("author__name", flat=True)
    leader = Wakeup.objects.filter(pk=wakeup and wakeup.after, author__is_operator=False)
    leaders = leader.exclude(author=run.agent_id).values_list("author__name", flat=True)
    answerers = [
        q.by for q in _questions_among(said, run) if q.by and q.answer and not q.by_operator
    ]
    return sorted({*names.order_by().distinct(), *senders, *leaders, *answerers})


def _questions_among(said: QuerySet[Message], run: Execution) -> list[Question]:
    """Find the run's own questions, and those answered in its history or its session."""
    places = Q(thread_id=run.thread_id) | Q(thread_id__in=said.values("thread"))
    runs = Execution.objects.filter(
        places, conversation=run.conversation_id, questions__isnull=False
    )
    since = said.aggregate(first=Min("created_at"))["first"]
    earlier = runs.exclude(finished_at__lt=since).only("questions") if since else []
    return [question for each in (run, *earlier) for question in each.asked]
