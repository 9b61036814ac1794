"""Which runner makes an execution."""

from pathlib import Path

from wakeful.accounts.aliases import find_alias
from wakeful.accounts.models import Agent
from wakeful.conversations.auth.callers import Caller
from wakeful.conversations.models import Execution
from wakeful.errors import NotFound
from wakeful.runners.base import NoRunner, Runner
from wakeful.runners.claude import ClaudeRunner
from wakeful.runners.codex import CodexRunner
from wakeful.runners.command import CommandRunner
from wakeful.runners.model import ModelRunner
from wakeful.runners.webhook import WebhookRunner
from wakeful.tools.registry import TOOLS
from wakeful.tools.toolbox import ExecutionToolbox


def runner_of(execution: Execution) -> Runner:
    agent = execution.agent
    match agent.runner:
        case Agent.Runner.COMMAND:
            return CommandRunner(*_program(execution))
        case Agent.Runner.CLAUDE:
            return ClaudeRunner(*_program(execution), wakeful_tools=tuple(TOOLS))
        case Agent.Runner.CODEX:
            return CodexRunner(*_program(execution))
        case Agent.Runner.WEBHOOK:
            return WebhookRunner(agent.webhook_url, agent.webhook_secret)
        case Agent.Runner.MODEL:
            return _model_runner(execution)
    return NoRunner(
        f"It has no runner. Give it one, as in `wakeful agent update {agent} --command CMD`."
    )


def _program(execution: Execution) -> tuple[tuple[str, ...], Path, tuple[str, ...]]:
    return tuple(execution.agent.command), execution.workspace, tuple(execution.agent.pass_env)


def _model_runner(execution: Execution) -> Runner:
    try:
        alias = find_alias(execution.model or str(execution.agent.model))
    except NotFound as error:
        return NoRunner(error.detail)
    return ModelRunner(alias.as_endpoint(), ExecutionToolbox(Caller(execution.agent, execution)))
