"""The chat commands for runs, and for pausing everything."""

from wakeful.chat_commands import Typed, command
from wakeful.conversations.models import Execution, WaitingFor
from wakeful.db import clock
from wakeful.errors import Invalid, NotFound, quote
from wakeful.language.fields import arguments_of
from wakeful.runs import control, pausing
from wakeful.timing import find_zone
from wakeful.wakeups.access import find_execution
from wakeful.wakeups.waits import wait_in_words
from wakeful.words import sentences


@command("!retry [RUN]", topic="wakeups")
def retry(typed: Typed) -> str:
    """Has a run that failed tried again: by default, the latest in this thread."""
    execution = control.retry(typed.caller, _find(typed) if typed.rest else _latest_failure(typed))
    news = f"The run `{execution.id}` of {execution.agent} is {execution.status} again."
    is_next = execution.waiting_for == WaitingFor.WORKER
    return news if is_next else sentences(news, wait_in_words(execution))


@command("!cancel_run RUN", topic="wakeups")
def cancel_run(typed: Typed) -> str:
    """Stops one run. Its wake-up goes on."""
    if not typed.rest:
        raise Invalid("Say which, as in `!cancel_run exe_…`. `/stop` stops them all.")
    return f"Cancelled the run `{control.cancel(typed.caller, _find(typed)).id}`."


@command("!pause_all [until Monday]", topic="wakeups")
def pause_all(typed: Typed) -> str:
    """Pauses everything in this conversation."""
    fields = arguments_of("pause", typed.rest, typed.caller.asked_at or clock.now())
    pause = pausing.pause_all(
        typed.caller, fields | {"conversation": typed.message.conversation_id}
    )
    return f"{pause.in_words(find_zone(typed.caller.zone_name))} `!resume_all` ends that."


@command("!resume_all [skip]", topic="wakeups")
def resume_all(typed: Typed) -> str:
    """Ends that pause. Single times that waited fire now, unless you say skip."""
    fields = {"conversation": typed.message.conversation_id, "overdue": typed.rest}
    backlog = pausing.resume_all(typed.caller, fields)
    if not backlog.pause:
        return "This conversation was not paused."
    if wider := pausing.pauses_seen_by(typed.caller).filter(conversation=None).first():
        return f"Its own pause has ended. {wider.in_words(find_zone(typed.caller.zone_name))}"
    done = "Skipped" if typed.rest.lower() == "skip" else "Let go"
    return f"Everything here is resumed. {done}: {backlog.in_words}."


def _find(typed: Typed) -> Execution:
    execution = find_execution(typed.caller, typed.rest)
    if execution.conversation_id != typed.message.conversation_id:
        raise NotFound(f"There is no execution {quote(typed.rest)}.")
    return execution


def _latest_failure(typed: Typed) -> Execution:
    """A run that is being retried counts, so that a second `!retry` reaches no older failure."""
    message = typed.message
    here = Execution.objects.filter(
        conversation=message.conversation_id, thread_id=message.thread_id
    )
    retrying = here.unfinished().exclude(retried_at=None)
    if execution := retrying.first() or here.filter(status=Execution.Status.FAILED).first():
        return execution
    raise Invalid("No run has failed here.")
