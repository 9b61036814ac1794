"""Register Wakeful with a coding agent: the MCP server, and a plugin with hooks and a skill."""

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

SERVER_NAME = "wakeful"
MANIFEST = ".claude-plugin/plugin.json"
ABOUT = {"name": SERVER_NAME, "description": "Tells a session what Wakeful's runs have answered."}
HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
HOOK_SECONDS = 2
COMMAND_SECONDS = 60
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


@dataclass(frozen=True)
class Entry:
    """A stdio MCP server in a coding agent's settings."""

    command_line: str
    home: str
    """The WAKEFUL_HOME that the server is started with."""


@dataclass(frozen=True)
class Registry(ABC):
    """A coding agent's own settings, as `connect` and `doctor` read and change them."""

    program: Sequence[str]
    run_environment: Mapping[str, str]
    """A run's minimal environment. The sign-in is checked with this, and not with the shell's."""

    @property
    @abstractmethod
    def plugin_folder(self) -> Path: ...

    def add_plugin(self, data_folder: Path) -> str:
        """Install the hooks and the skill. Return any step that is left for the person to do."""
        folder = self.plugin_folder
        if folder.exists() and not _is_ours(folder):
            raise Conflict(f"{folder} is not Wakeful's. Move it away, and connect again.")
        for name, text in _plugin_files(data_folder).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return ""

    def remove_plugin(self) -> None:
        if _is_ours(self.plugin_folder):
            shutil.rmtree(self.plugin_folder)

    def has_plugin(self, server: Sequence[str], data_folder: Path) -> bool:
        folder, files = self.plugin_folder, _plugin_files(data_folder)
        with suppress(OSError):
            return all((folder / name).read_text() == text for name, text in files.items())
        return False

    def can_ask(self) -> bool:
        """True if the program can be made to ask for permission during a run."""
        return True

    def lacks(self) -> str:
        """Name the features that other coding agents have and this one lacks."""
        return ""

    @abstractmethod
    def entry(self) -> Entry | None:
        """Return the user's MCP server called wakeful, whoever added it."""

    @abstractmethod
    def add(self, command: Sequence[str], data_folder: str) -> None:
        """Add Wakeful's MCP server, replacing any other of that name."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def sign_in_advice(self) -> str:
        """Return advice on how to sign in, or "" if the program is signed in."""

    def ask(self, *words: str, must_succeed: bool = False, as_a_run: bool = False) -> str | None:
        """Run a subcommand of the program, and return its output, or None if it fails.

        It runs in `/`, so that no project's MCP servers are included.
        """
        try:
            done = subprocess.run(
                [*self.program, *words],
                cwd="/",
                env=self.run_environment if as_a_run else None,
                input="",
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=COMMAND_SECONDS,
            )
        except OSError as error:
            raise Refusal(f"{self.program[0]} could not start: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise Refusal(
                f"{self.program[0]} gave no answer in {COMMAND_SECONDS} seconds."
            ) from None
        if done.returncode and must_succeed:
            said = quote((done.stderr.strip() or done.stdout.strip())[-300:], 300)
            raise Refusal(f"`{Path(self.program[0]).name} {' '.join(words[:2])}` failed: {said}")
        return None if done.returncode else done.stdout


def without_flags(command: Sequence[str], name: str) -> list[str]:
    """Cut a command at the first flag after its program, since a flag can swallow a subcommand."""
    naming = (n for n, word in enumerate(command) if name in Path(word).name and "=" not in word)
    at = next(naming, 0) + 1
    return [*command[:at], *takewhile(lambda word: not word.startswith("--"), command[at:])]


def take_flags(
    command: Sequence[str],
    most_values: Mapping[str, int],
    is_wanted: Callable[[str, str], object] = lambda flag, value: True,
) -> tuple[list[str], list[tuple[str, str]]]:
    """Remove these flags from a command. Return the rest, and the removed (flag, value) pairs."""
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


def _is_ours(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads((folder / MANIFEST).read_text()) == ABOUT)
    return False


def hook_command(home: Path) -> str:
    """Return the hook's command. It succeeds even without Wakeful: a failure can block a prompt."""
    script = str(Path(__file__).with_name("hook.py"))
    return shlex.join([sys.executable, "-I", "-S", script, str(home)]) + " 2>/dev/null || true"


def _plugin_files(home: Path) -> dict[str, str]:
    hooks = [
        {"hooks": [{"type": "command", "command": hook_command(home), "timeout": HOOK_SECONDS}]}
    ]
    market = {
        "name": SERVER_NAME,
        "owner": {"name": SERVER_NAME},
        "plugins": [{"name": SERVER_NAME, "source": "./"}],
    }
    return {
        MANIFEST: json.dumps(ABOUT),
        ".claude-plugin/marketplace.json": json.dumps(market),
        "hooks/hooks.json": json.dumps({"hooks": dict.fromkeys(HOOK_EVENTS, hooks)}, indent=2),
        f"skills/{SERVER_NAME}/SKILL.md": SKILL,
    }
