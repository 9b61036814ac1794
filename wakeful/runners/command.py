"""An agent that is a program on this host."""

import os
from dataclasses import dataclass
from pathlib import Path

from wakeful.runners.base import Runner
from wakeful.runners.brief import Brief
from wakeful.runners.outcomes import TOO_MUCH_OUTPUT, Failed, Outcome, Reply
from wakeful.runners.processes import Finished, TooMuchOutput, run_program

ALWAYS_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR")


@dataclass(frozen=True)
class CommandRunner(Runner):
    """The prompt goes to standard input, and standard output is the reply."""

    command: tuple[str, ...]
    workspace: Path
    passed_variables: tuple[str, ...] = ()

    async def run(self, brief: Brief) -> Outcome:
        try:
            self.workspace.mkdir(parents=True, exist_ok=True)
            finished = await run_program(
                self.arguments(brief), brief.as_prompt(), self.environment(brief), self.workspace
            )
        except TooMuchOutput:
            return Failed(TOO_MUCH_OUTPUT)
        except OSError as error:
            return Failed(f"Its command could not start: {error.strerror}.")
        return self.outcome(finished)

    def arguments(self, brief: Brief) -> list[str]:
        return list(self.command)

    def environment(self, brief: Brief) -> dict[str, str]:
        names = (*ALWAYS_PASSED, *self.passed_variables)
        passed = {name: os.environ[name] for name in names if name in os.environ}
        return passed | {"WAKEFUL_URL": brief.url, "WAKEFUL_TOKEN": brief.token}

    def outcome(self, finished: Finished) -> Outcome:
        if finished.code == 0:
            return Reply(finished.output)
        ended = "exited with status" if finished.code > 0 else "was ended by signal"
        said = (finished.errors.strip() or finished.output.strip())[-500:]
        return Failed(f"Its command {ended} {abs(finished.code)}. {said}".strip())
