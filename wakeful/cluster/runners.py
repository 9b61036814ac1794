"""Making an execution's runner out of what its agent is set up with."""

from collections.abc import Callable
from typing import Any

from wakeful.accounts.aliases import find_alias
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.executions import sessions
from wakeful.conversations.models import Execution
from wakeful.errors import NotFound
from wakeful.runners.base import NoRunner, Runner
from wakeful.tools.registry import TOOLS
from wakeful.tools.toolbox import ExecutionToolbox

Fields = dict[str, Any]


def runner_of(execution: Execution) -> Runner:
    agent, directory = execution.agent, execution.directory
    if directory and (fault := sessions.fault_of_folder(agent, directory)):
        return NoRunner(fault)
    make: Callable[..., Runner] = agent.runner_class
    try:
        return make(**FIELDS[agent.runner_class.set_up_with](execution))
    except NotFound as error:
        return NoRunner(error.detail)


def _command(execution: Execution) -> Fields:
    return {
        "command": tuple(execution.agent.command),
        "workspace": execution.workspace,
        "passed_variables": tuple(execution.agent.pass_env),
    }


def _preset(execution: Execution) -> Fields:
    return _command(execution) | {
        "wakeful_tools": tuple(TOOLS),
        "session_totals": sessions.totals_of(execution),
        "last_turn": sessions.last_turn_of(execution),
    }


def _webhook(execution: Execution) -> Fields:
    return {"url": execution.agent.webhook_url, "secret": execution.agent.webhook_secret}


def _model(execution: Execution) -> Fields:
    alias = find_alias(execution.model or str(execution.agent.model))
    toolbox = ExecutionToolbox(Caller(execution.agent, execution))
    return {"endpoint": alias.as_endpoint(), "toolbox": toolbox}


def _nothing(execution: Execution) -> Fields:
    remedy = f"wakeful agent update {execution.agent} --command CMD"
    return {"reason": f"It has no runner. Give it one, as in `{remedy}`."}


FIELDS: dict[str, Callable[[Execution], Fields]] = {
    "command": _command,
    "preset": _preset,
    "webhook_url": _webhook,
    "model": _model,
    "": _nothing,
}
