"""What `connect` gives a coding agent: the MCP server, and a plugin with hooks and a skill."""

import json
import shlex
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from wakeful.errors import Conflict, Refusal, quote

NAME = "wakeful"
MANIFEST = ".claude-plugin/plugin.json"
ABOUT = {"name": NAME, "description": "Tells a session what Wakeful's runs have answered."}
HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
HOOK_SECONDS = 2
SKILL = """\
---
name: wakeful
description: Use when something is to be done later, again and again, or after this session ends, \
as in "check this PR in two hours" or "every night, fix the lint". Wakeful wakes you then.
---

Don't sleep, poll, or use a scheduler that ends with this session. Call Wakeful's MCP tools:

- `set_reminder` follows up once, in this session. With `until_done` it comes until you say DONE.
- `schedule` sets a job that repeats. Put the time first, and a colon before the task.

Write the task so that it can be done with nobody to ask: name the branch, the PR and what counts as
done. A woken run has only the permissions that were given in advance. If it will have to write or
push, tell the person that `wakeful edit ID --allow RULE` gives that; leave that step to them.
"""

SERVER_NAME = "wakeful"
SECONDS = 60


def write(folder: Path, home: Path) -> None:
    if folder.exists() and not _is_ours(folder):
        raise Conflict(f"{folder} is not Wakeful's. Move it away, and connect again.")
    for name, text in _files(home).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def is_current(folder: Path, home: Path) -> bool:
    with suppress(OSError):
        return all((folder / name).read_text() == text for name, text in _files(home).items())
    return False


def remove(folder: Path) -> None:
    if _is_ours(folder):
        shutil.rmtree(folder)


def _is_ours(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads((folder / MANIFEST).read_text()) == ABOUT)
    return False


def hook_command(home: Path) -> str:
    """A hook that fails can block a prompt, so this one succeeds even once Wakeful is deleted."""
    script = str(Path(__file__).with_name("hook.py"))
    return shlex.join([sys.executable, "-I", "-S", script, str(home)]) + " 2>/dev/null || true"


def _files(home: Path) -> dict[str, str]:
    hooks = [
        {"hooks": [{"type": "command", "command": hook_command(home), "timeout": HOOK_SECONDS}]}
    ]
    market = {"name": NAME, "owner": {"name": NAME}, "plugins": [{"name": NAME, "source": "./"}]}
    return {
        MANIFEST: json.dumps(ABOUT),
        ".claude-plugin/marketplace.json": json.dumps(market),
        "hooks/hooks.json": json.dumps({"hooks": dict.fromkeys(HOOK_EVENTS, hooks)}, indent=2),
        f"skills/{NAME}/SKILL.md": SKILL,
    }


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
        write(self.plugin_folder, data_folder)
        return ""

    def remove_plugin(self) -> None:
        remove(self.plugin_folder)

    def has_plugin(self, server: Sequence[str], data_folder: Path) -> bool:
        return is_current(self.plugin_folder, data_folder)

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
