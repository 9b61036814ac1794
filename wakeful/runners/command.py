"""An agent that is a program on this host."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from wakeful.runners.base import Runner, SetUpWith
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Failed, Lost, Outcome, Reply
from wakeful.runners.processes import Finished, GuardKilled, run_program

ALWAYS_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR")


@dataclass
class CommandRunner(Runner):
    """The prompt goes to standard input, and standard output is the reply."""

    name, label = "command", "Command"
    set_up_with: ClassVar[SetUpWith] = "command"

    command: tuple[str, ...]
    workspace: Path
    """Where it runs when the brief has no directory."""
    passed_variables: tuple[str, ...] = ()

    async def run(self, brief: Brief) -> Outcome:
        try:
            self.workspace.mkdir(parents=True, exist_ok=True)
            return await self.ask(brief)
        except GuardKilled:
            return Lost("The process that watched its command was killed.")
        except OSError as error:
            return Failed(f"Its command could not start: {error.strerror}.")

    async def ask(self, brief: Brief) -> Outcome:
        finished = await self.execute(self.command, brief, brief.as_prompt())
        return failure_of(finished) if finished.code else Reply(finished.output)

    async def execute(
        self,
        arguments: Sequence[str],
        brief: Brief,
        text: str = "",
        read_line: Callable[[bytes], None] | None = None,
    ) -> Finished:
        folder = Path(brief.directory or self.workspace)
        return await run_program(arguments, text, self.environment(brief), folder, read_line)

    def environment(self, brief: Brief) -> dict[str, str]:
        names = (*ALWAYS_PASSED, *self.own_variables, *self.passed_variables)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        return passed | {"WAKEFUL_URL": brief.url, "WAKEFUL_TOKEN": brief.token}


def failure_of(finished: Finished) -> Failed:
    ended = "exited with status" if finished.code > 0 else "was ended by signal"
    said = (finished.errors.strip() or finished.output.strip())[-500:]
    return Failed(f"Its command {ended} {abs(finished.code)}. {said}".strip())
