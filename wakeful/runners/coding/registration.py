"""A coding agent's own MCP servers and plugins, and the flags of its command."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from wakeful.errors import Refusal, quote
from wakeful.runners.coding import plugin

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
    run_environment: Mapping[str, str]
    """The sign-in is checked with what a run has, and not with all that this shell has."""

    @property
    @abstractmethod
    def plugin_folder(self) -> Path: ...

    def add_plugin(self, data_folder: Path) -> str:
        """Install the hooks and the skill. Gives a sentence if the person has a step left."""
        plugin.write(self.plugin_folder, data_folder)
        return ""

    def remove_plugin(self) -> None:
        plugin.remove(self.plugin_folder)

    def has_plugin(self, server: Sequence[str], data_folder: Path) -> bool:
        return plugin.is_current(self.plugin_folder, data_folder)

    def can_ask(self) -> bool:
        """Whether a run can be made to ask for permission."""
        return True

    def lacks(self) -> str:
        """Name what other coding agents offer, and this one doesn't."""
        return ""

    @abstractmethod
    def entry(self) -> Entry | None:
        """This user's server called wakeful, whoever added it."""

    @abstractmethod
    def add(self, command: Sequence[str], data_folder: str) -> None:
        """In place of any other of that name."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def sign_in_advice(self) -> str:
        """Empty if the program is signed in."""

    def ask(self, *words: str, must_succeed: bool = False, as_a_run: bool = False) -> str | None:
        """What it prints, or None if it fails. It runs in no project, whose servers would count."""
        try:
            done = subprocess.run(
                [*self.program, *words],
                cwd="/",
                env=self.run_environment if as_a_run else None,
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


def take_flags(
    command: Sequence[str],
    most_values: Mapping[str, int],
    is_wanted: Callable[[str, str], object] = lambda flag, value: True,
) -> tuple[list[str], list[tuple[str, str]]]:
    """Take these flags out of a command. Gives what is left, and each flag with each value."""
    left, taken, words = [command[0]], [], list(command[1:])
    while words:
        word = words.pop(0)
        flag, glued = word.partition("=")[::2] if word[:2] == "--" else (word[:2], word[2:])
        most = 0 if glued else most_values.get(flag, 0)
        following = list(takewhile(lambda each: not each.startswith("-"), words[:most]))
        values = following or [glued.removeprefix("=")]
        if flag in most_values and is_wanted(flag, values[0]):
            taken += [(flag, value) for value in values]
            del words[: len(following)]
        else:
            left.append(word)
    return left, taken
