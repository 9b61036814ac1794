"""Every runner. No other file names one."""

from wakeful.runners.base import NoRunner, PullRunner, Runner
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.coding.claude import ClaudeRunner
from wakeful.runners.coding.codex import CodexRunner
from wakeful.runners.command import CommandRunner
from wakeful.runners.model import ModelRunner
from wakeful.runners.webhook import WebhookRunner

RUNNERS: dict[str, type[Runner]] = {
    runner.name: runner
    for runner in (
        NoRunner,
        CommandRunner,
        ClaudeRunner,
        CodexRunner,
        WebhookRunner,
        ModelRunner,
        PullRunner,
    )
}

PRESETS = {name: runner for name, runner in RUNNERS.items() if issubclass(runner, CodingRunner)}
"""The coding agents."""
USUAL_RUNNERS = {
    runner.set_up_with: runner.name
    for runner in (CommandRunner, WebhookRunner, ModelRunner, PullRunner)
}
"""By the field that gives it to an agent."""
NAMED_RUNNERS = [name for name in RUNNERS if name not in (NoRunner.name, *USUAL_RUNNERS.values())]
"""Each is chosen by `--preset`, beside the field that it is set up with."""


def runner_choices() -> list[tuple[str, str]]:
    return [(name, runner.label) for name, runner in RUNNERS.items()]
