"""An agent that is a program on this host."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import Failed, Outcome, Reply
from wakeful.runners.processes import Finished, run_program

ALWAYS_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR")


@dataclass(frozen=True)
class CommandRunner(Runner):
    """The prompt goes to standard input, and standard output is the reply."""

    command: tuple[str, ...]
    workspace: Path
    passed_variables: tuple[str, ...] = ()

    own_variables: ClassVar[tuple[str, ...]] = ()
    """Where a preset's program looks for its credentials."""

    async def run(self, brief: Brief) -> Outcome:
        try:
            self.workspace.mkdir(parents=True, exist_ok=True)
            with self.arguments(brief) as arguments:
                finished = await run_program(
                    arguments, brief.as_prompt(), self.environment(brief), self.workspace
                )
        except OSError as error:
            return Failed(f"Its command could not start: {error.strerror}.")
        return self.outcome(finished)

    @contextmanager
    def arguments(self, brief: Brief) -> Iterator[list[str]]:
        """Files that they name last as long as the block."""
        yield list(self.command)

    def environment(self, brief: Brief) -> dict[str, str]:
        names = (*ALWAYS_PASSED, *self.own_variables, *self.passed_variables)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        return passed | {"WAKEFUL_URL": brief.url, "WAKEFUL_TOKEN": brief.token}

    def outcome(self, finished: Finished) -> Outcome:
        if finished.code == 0:
            return Reply(finished.output)
        ended = "exited with status" if finished.code > 0 else "was ended by signal"
        said = (finished.errors.strip() or finished.output.strip())[-500:]
        return Failed(f"Its command {ended} {abs(finished.code)}. {said}".strip())
