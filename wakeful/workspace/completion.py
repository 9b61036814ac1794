"""An agent that answered 202 brings its result."""

from asgiref.sync import async_to_sync
from django.db import transaction
from rest_framework import serializers

from wakeful.api.bodies import read_json
from wakeful.api.inputs import Amount, Input, Text
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.executions.hooks import hooks_of
from wakeful.conversations.executions.results import attempts_held
from wakeful.conversations.models import Execution
from wakeful.conversations.signals import dispatchers
from wakeful.db import clock
from wakeful.errors import Conflict, Forbidden, TooLarge, quote
from wakeful.runners.outcomes import Failed, Outcome, Reply, Usage
from wakeful.wakeups.access import find_execution
from wakeful.workspace.runs import reap, settle


class ResultInput(Input):
    """`reply`, or `error` if the agent failed. Plain text is a reply too."""

    reply = Text(required=False, allow_blank=True)
    error = Text(required=False)
    cost_usd = Amount(required=False, min_value=0)
    done = serializers.BooleanField(required=False, help_text="In a loop: it ends.")
    again_in_seconds = serializers.FloatField(
        required=False, min_value=0, help_text="In a loop: when its next run is due."
    )


def read_result(body: bytes, content_type: str) -> Reply | Failed:
    """A bad body is refused, not recorded as a failure: its sender can still put it right."""
    TooLarge.check(body)
    text = body.decode("utf-8-sig", "replace")
    is_json = "json" in content_type or (text.lstrip()[:1] == "{" and "text/" not in content_type)
    if not (is_json and text.strip()):
        return Reply(text)
    values = ResultInput.read(read_json(text))
    usage = Usage(values.get("cost_usd"))
    if "error" in values:
        return Failed(f"It reported: {quote(values['error'], 300)}", usage=usage)
    reply = Reply(values.get("reply", ""), usage=usage)
    return reply.saying(values.get("done"), values.get("again_in_seconds"))


def complete(caller: Caller, execution: Execution, outcome: Outcome) -> Execution:
    attempt, now = caller.execution or execution, clock.now()
    if attempt.pk != execution.pk or execution.agent_id != caller.principal.pk:
        raise Forbidden("Only its own agent completes an execution, with its token or a key.")
    if not caller.execution and (execution.agent.pull or not caller.lasting_key):
        raise Forbidden("Complete it with the token of its attempt.")
    if execution.deferred or execution.agent.pull:
        # A result after the time-out is refused, even if no cluster has noticed yet. Other runs are
        # left to the dispatchers, which know whether the host has slept.
        reap(now, id=execution.pk)
    if isinstance(outcome, Reply) and (attempt.pk, attempt.attempt) in attempts_held([attempt]):
        outcome = async_to_sync(hooks_of(execution).after)(execution, outcome)
    with transaction.atomic():
        accepted = settle(attempt, outcome, now)
        dispatchers.ring()
    execution = find_execution(caller, execution.pk)
    if not accepted:
        raise Conflict(
            f"This attempt is not running, so nothing was posted. The execution is "
            f"{execution.status}, at attempt {execution.attempt}. {execution.error}".strip()
        )
    return execution
