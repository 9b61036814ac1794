"""The chat commands for runs, for the lead, and for oneself."""

from wakeful.accounts.people import update_profile
from wakeful.api.inputs import tidy_name
from wakeful.conversations.chat.commands import Typed, command
from wakeful.conversations.chat.mentions import announce_mentions, check_members
from wakeful.conversations.models import Execution
from wakeful.conversations.rosters import roster_of
from wakeful.errors import Invalid, NotFound, quote
from wakeful.wakeups.access import find_execution
from wakeful.workspace import runs
from wakeful.workspace.membership import update_conversation


@command("!retry [RUN]", topic="wakeups")
def retry(typed: Typed) -> str:
    """Has a run that failed tried again: by default, the latest in this thread."""
    execution = runs.retry(typed.caller, _find(typed) if typed.rest else _latest_failure(typed))
    return f"The run `{execution.id}` of {execution.agent} is {execution.status} again."


@command("!cancel_run RUN", topic="wakeups")
def cancel_run(typed: Typed) -> str:
    """Stops one run. Its wake-up goes on."""
    if not typed.rest:
        raise Invalid("Say which, as in `!cancel_run exe_…`. `/stop` stops them all.")
    return f"Cancelled the run `{runs.cancel(typed.caller, _find(typed)).id}`."


@command("!lead [NAME|none]", topic="you")
def lead(typed: Typed) -> str:
    """Says which agent answers here when nobody is mentioned."""
    here, name = typed.message.conversation, tidy_name(typed.rest.strip("`"))
    if name == "none":
        here = update_conversation(typed.caller, here, {"lead": None})
    elif name:
        announce_mentions(typed.caller.principal, here, "", [name])
        check_members([name], roster_of(here.id))
        here = update_conversation(typed.caller, here, {"lead": name})
    return f"{here.lead or 'No agent'} answers here when nobody is mentioned."


@command("!timezone [ZONE]", topic="you")
def zone(typed: Typed) -> str:
    """Sets the zone of your times, such as Europe/Berlin."""
    person = typed.caller.principal
    if typed.rest:
        update_profile(person, {"timezone": typed.rest.strip("`")})
    return f"The times of {person} are in {person.zone_name}. What is set already keeps its zone."


def _find(typed: Typed) -> Execution:
    execution = find_execution(typed.caller, typed.rest)
    if execution.conversation_id != typed.message.conversation_id:
        raise NotFound(f"There is no execution {quote(typed.rest)}.")
    return execution


def _latest_failure(typed: Typed) -> Execution:
    """One that is being retried counts, so that a second `!retry` reaches no older failure."""
    message = typed.message
    here = Execution.objects.filter(
        conversation=message.conversation_id, thread_id=message.thread_id
    )
    retrying = here.unfinished().exclude(retried_at=None)
    if execution := retrying.first() or here.filter(status=Execution.Status.FAILED).first():
        return execution
    raise Invalid("No run has failed here.")
