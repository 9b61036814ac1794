"""The registry of runners. Other packages look a runner up here by its name."""

import re
from collections.abc import Sequence
from pathlib import Path

from wakeful.runners.acp.programs import GEMINI, OPENCODE
from wakeful.runners.acp.runner import AcpRunner
from wakeful.runners.base import NoRunner, PullRunner, Runner
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.coding.claude.runner import ClaudeRunner
from wakeful.runners.coding.codex.runner import CodexRunner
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
        AcpRunner.of(OPENCODE),
        AcpRunner.of(GEMINI),
        AcpRunner,
        WebhookRunner,
        ModelRunner,
        PullRunner,
    )
}

PRESETS = {name: runner for name, runner in RUNNERS.items() if issubclass(runner, CodingRunner)}
"""The runners of coding agents."""
CONNECTABLE = {name: runner for name, runner in PRESETS.items() if runner.can_be_connected()}
USUAL_RUNNERS = {
    runner.set_up_with: runner.name
    for runner in (CommandRunner, WebhookRunner, ModelRunner, PullRunner)
}
"""Maps an agent's field to the runner that it selects when no preset is given."""
NAMED_RUNNERS = [name for name in RUNNERS if name not in (NoRunner.name, *USUAL_RUNNERS.values())]
"""The runners that are chosen by name, with `--preset`."""


def preset_for(preset: str, command: Sequence[str]) -> str:
    """Replace the generic ACP preset with a known program's own, so that its quirks are handled."""
    is_fetched = Path(command[0]).name in ("npx", "bunx")
    program = next((word for word in command[is_fetched:] if not word.startswith("-")), "")
    name = re.sub(r"(-ai|-cli)?(@.*)?$", "", Path(program).name)
    is_known = preset == AcpRunner.name and issubclass(RUNNERS.get(name, Runner), AcpRunner)
    return name if is_known else preset


def runner_choices() -> list[tuple[str, str]]:
    return [(name, runner.label) for name, runner in RUNNERS.items()]
