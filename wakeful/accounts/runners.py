from wakeful.accounts.models import Agent
from wakeful.runners.base import NoRunner, Runner
from wakeful.runners.command import CommandRunner
from wakeful.runners.webhook import WebhookRunner


def runner_of(agent: Agent) -> Runner:
    match agent.runner:
        case Agent.Runner.COMMAND:
            return CommandRunner(tuple(agent.command), agent.workspace, tuple(agent.pass_env))
        case Agent.Runner.WEBHOOK:
            return WebhookRunner(agent.webhook_url, agent.webhook_secret)
    return NoRunner()
