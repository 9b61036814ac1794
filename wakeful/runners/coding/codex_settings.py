"""Codex's settings, and the sandbox that an unattended run gets from them.

Each run names its whole sandbox. A session that is resumed would otherwise keep what its person
allowed while watching it.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from wakeful.git import repository_of
from wakeful.runners.coding.registration import take_flags
from wakeful.runners.command import Access

READ_ONLY, WORKSPACE, NO_SANDBOX = ":read-only", ":workspace", ":danger-full-access"
PROFILES = {"read-only": READ_ONLY, "workspace-write": WORKSPACE, "danger-full-access": NO_SANDBOX}
WRITING_RULES, NETWORK_RULES = {"edit", "write", "workspace-write"}, {"network", "webfetch"}
SWITCHES = {
    "--full-auto": WORKSPACE,
    "--yolo": NO_SANDBOX,
    "--dangerously-bypass-approvals-and-sandbox": NO_SANDBOX,
}
SETTING_FLAGS = ("-c", "--config")
SANDBOX_FLAGS = dict.fromkeys(SWITCHES, 0) | dict.fromkeys(
    ["-s", "--sandbox", "--add-dir", *SETTING_FLAGS], 1
)
SANDBOX_SETTING = re.compile(r"(sandbox_mode|default_permissions|sandbox_workspace_write[\w.]*) *=")
APPROVAL_FLAGS = {
    "--approve-for-me": 0,
    **dict.fromkeys(["-a", "--ask-for-approval", *SETTING_FLAGS], 1),
}
TEMPORARY_FOLDERS = {"exclude_slash_tmp": ":slash_tmp", "exclude_tmpdir_env_var": ":tmpdir"}


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def config(file: Path | None = None) -> dict[str, Any]:
    """Read Codex's settings. A broken file counts as empty, since Codex says best what is wrong."""
    with suppress(OSError, ValueError):
        return tomlkit.parse((file or home() / "config.toml").read_bytes()).unwrap()
    return {}


@dataclass
class Sandbox:
    command: list[str]
    """The agent's command, without the flags that the other fields stand for."""
    profile: str
    workspace: dict[str, Any]
    """What Codex calls `sandbox_workspace_write`."""
    sets_approval: bool

    @classmethod
    def of(cls, command: Sequence[str], folder: Path, access: Access) -> "Sandbox":
        rest, flags = take_flags(
            command, SANDBOX_FLAGS, lambda f, v: f not in SETTING_FLAGS or SANDBOX_SETTING.match(v)
        )
        unapproved, approvals = take_flags(
            rest, APPROVAL_FLAGS, lambda f, v: f not in SETTING_FLAGS or "approval_policy" in v
        )
        if access.only_rules:
            sandbox = cls(unapproved, READ_ONLY, {}, sets_approval=False)
        else:
            sandbox = cls(rest, READ_ONLY, {}, bool(approvals))
            for layer in (*_files_for(rest, folder), *map(_as_settings, flags + approvals)):
                sandbox._add(layer)
            sandbox.workspace = {} if sandbox.profile == READ_ONLY else sandbox.workspace
        rules = {rule.lower() for rule in access.rules}
        if rules & WRITING_RULES and sandbox.profile == READ_ONLY:
            sandbox.profile = WORKSPACE
        sandbox.workspace |= {"network_access": True} if rules & NETWORK_RULES else {}
        return sandbox

    def settings(self, folder: Path, access: Access) -> dict[str, Any]:
        """Give the settings that put the run in this sandbox."""
        approval = {} if self.sets_approval else {"approval_policy": "never"}
        if self.profile == NO_SANDBOX:
            return approval | {"sandbox_mode": "danger-full-access"}
        paths = {name: "read" for key, name in TEMPORARY_FOLDERS.items() if self.workspace.get(key)}
        paths |= dict.fromkeys(map(str, access.left_alone), "read")
        if self.profile != READ_ONLY:
            roots = (
                folder / Path(p).expanduser() for p in self.workspace.get("writable_roots", ())
            )
            paths |= dict.fromkeys(map(str, [*roots, *access.for_commits]), "write")
        if access.data_folder:
            paths[str(access.data_folder)] = "deny"
            if folder.is_relative_to(access.data_folder):
                paths[str(folder)] = "read" if self.profile == READ_ONLY else "write"
        profile: dict[str, Any] = {"extends": self.profile, "filesystem": paths}
        profile |= {"network": {"enabled": True}} if self.workspace.get("network_access") else {}
        return approval | {"default_permissions": "wakeful", "permissions.wakeful": profile}

    def _add(self, settings: dict[str, Any]) -> None:
        """Let a later layer of settings override the earlier ones."""
        named = settings.get("default_permissions", self.profile)
        self.profile = PROFILES.get(settings.get("sandbox_mode", ""), named)
        self.workspace |= settings.get("sandbox_workspace_write", {})
        roots = [*self.workspace.get("writable_roots", ()), *settings.get("more_roots", ())]
        self.workspace["writable_roots"] = roots


def as_toml(value: Any) -> str:
    """Write a value on one line, as `-c` takes it."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _files_for(command: Sequence[str], folder: Path) -> list[dict[str, Any]]:
    """Read the layers of settings that apply in a folder, from the weakest to the strongest."""
    own, repository = config(), repository_of(folder)
    projects = own.get("projects", {})
    project = projects.get(str(folder)) or projects.get(str(repository)) or {}
    names = take_flags(command, {"-p": 1, "--profile": 1})[1]
    layers = [own, *(config(home() / f"{name}.config.toml") for _, name in names)]
    if project.get("trust_level") != "trusted":
        return layers
    return [{"default_permissions": WORKSPACE}, *layers, config(repository / ".codex/config.toml")]


def _as_settings(flag_and_value: tuple[str, str]) -> dict[str, Any]:
    match flag_and_value:
        case ("-s" | "--sandbox", mode):
            return {"sandbox_mode": mode}
        case ("--add-dir", folder):
            return {"more_roots": [folder]}
        case ("--approve-for-me", _):
            return {"default_permissions": WORKSPACE}
        case (flag, _) if flag in SWITCHES:
            return {"default_permissions": SWITCHES[flag]}
        case ("-c" | "--config", setting):
            with suppress(ValueError):
                return tomlkit.parse(setting).unwrap()
            name, _, word = setting.partition("=")  # Codex takes what is not TOML as a string.
            return {name.strip(): word.strip()}
    return {}
