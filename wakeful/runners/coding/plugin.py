"""The plugin that `connect` installs in either program: hooks that show answers, and a skill."""

import json
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from wakeful.errors import Conflict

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
