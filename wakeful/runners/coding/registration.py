"""A coding agent's own list of MCP servers, which is read and changed by its own commands."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from wakeful.errors import Refusal, quote

SERVER_NAME = "wakeful"
SECONDS = 60


@dataclass(frozen=True)
class Entry:
    """A server that is started as a program."""

    command_line: str
    home: str
    """Its WAKEFUL_HOME."""


@dataclass(frozen=True)
class Registry(ABC):
    program: Sequence[str]

    @abstractmethod
    def entry(self) -> Entry | None:
        """This user's server called wakeful, whoever added it."""

    @abstractmethod
    def add(self, command: Sequence[str], home: str) -> None:
        """In place of any other of that name."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def sign_in_advice(self) -> str:
        """Empty if the program is signed in."""

    def ask(self, *words: str, must_succeed: bool = False) -> str | None:
        """What it prints, or None if it fails. It runs in no project, whose servers would count."""
        try:
            done = subprocess.run(
                [*self.program, *words],
                cwd="/",
                input="",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=SECONDS,
            )
        except OSError as error:
            raise Refusal(f"{self.program[0]} could not start: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise Refusal(f"{self.program[0]} gave no answer in {SECONDS} seconds.") from None
        if done.returncode and must_succeed:
            said = quote((done.stderr.strip() or done.stdout.strip())[-300:], 300)
            raise Refusal(f"`{Path(self.program[0]).name} {' '.join(words[:2])}` failed: {said}")
        return None if done.returncode else done.stdout


def without_flags(command: Sequence[str], name: str) -> list[str]:
    """An agent's command as far as its program, since a flag for runs can swallow a subcommand."""
    naming = (n for n, word in enumerate(command) if name in Path(word).name and "=" not in word)
    at = next(naming, 0) + 1
    return [*command[:at], *takewhile(lambda word: not word.startswith("--"), command[at:])]
