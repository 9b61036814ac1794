"""Codex's settings: the sandbox of an unattended run, and Wakeful's MCP server and plugin.

Each run specifies its whole sandbox. A resumed session would otherwise keep the permissions that
its person granted while watching it.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from wakeful.git import repository_of
from wakeful.runners.coding.base import events_in
from wakeful.runners.coding.registration import SERVER_NAME, Entry, Registry, take_flags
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
THREAD_FLAGS = {
    **dict.fromkeys(["--approve-for-me", "--search", "--oss"], 0),
    **dict.fromkeys(["-a", "--ask-for-approval", "-m", "--model", "--local-provider"], 1),
    **dict.fromkeys(["-p", "--profile", *SETTING_FLAGS], 1),
}
"""Codex's app server ignores or refuses most of these, so they become settings of the thread."""
SET_BY_WAKEFUL = ("sandbox_mode", "default_permissions", "sandbox_workspace_write", "approval")
TEMPORARY_FOLDERS = {"exclude_slash_tmp": ":slash_tmp", "exclude_tmpdir_env_var": ":tmpdir"}

PLUGIN = f"{SERVER_NAME}@{SERVER_NAME}"
NO_KEY = "Run `codex login`, or set CODEX_API_KEY: OPENAI_API_KEY alone does not sign Codex in."
WAITED_FOR = {"required": True, "startup_timeout_sec": 60}
"""Without these settings, Codex goes on without an MCP server that takes over a second to start."""
USERS_CHOICES = (
    *("tools", "enabled_tools", "disabled_tools", "default_tools_approval_mode"),
    "tool_timeout_sec",
)
"""The keys of an MCP entry that are the user's own preferences, which `connect` preserves."""


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def config(file: Path | None = None) -> dict[str, Any]:
    """Read Codex's settings. A broken file counts as empty, and is left for Codex to report."""
    with suppress(OSError, ValueError):
        return tomlkit.parse((file or home() / "config.toml").read_bytes()).unwrap()
    return {}


@dataclass
class Sandbox:
    command: list[str]
    """The agent's command, without the flags that were parsed into the other fields."""
    profile: str
    workspace: dict[str, Any]
    """Codex's `sandbox_workspace_write` table."""
    thread_settings: dict[str, Any]
    """The settings from the command's other flags, and from any profile that they name."""
    approval: Any = "on-request"
    reviewer: str = "user"

    @classmethod
    def of(cls, command: Sequence[str], folder: Path, access: Access) -> "Sandbox":
        rest, flags = take_flags(
            command, SANDBOX_FLAGS, lambda f, v: f not in SETTING_FLAGS or SANDBOX_SETTING.match(v)
        )
        program, others = take_flags(rest, THREAD_FLAGS)
        profiles = [
            config(home() / f"{v}.config.toml") for f, v in others if f in ("-p", "--profile")
        ]
        chosen: dict[str, Any] = {}
        for layer in (*profiles, *map(_as_settings, sorted(flags + others, key=_is_not_oss))):
            chosen = _merged(chosen, layer)
        kept = {name: v for name, v in chosen.items() if not name.startswith(SET_BY_WAKEFUL)}
        kept.pop("more_roots", None)
        sandbox = cls(program, READ_ONLY, {}, kept)
        if not access.only_rules:
            for layer in (*_files_for(profiles, folder), *map(_as_settings, flags + others)):
                sandbox._add(layer)
            sandbox.workspace = {} if sandbox.profile == READ_ONLY else sandbox.workspace
            sandbox.approval = chosen.get("approval_policy", sandbox.approval)
            sandbox.reviewer = chosen.get("approvals_reviewer", sandbox.reviewer)
        rules = {rule.lower() for rule in access.rules}
        if rules & WRITING_RULES and sandbox.profile == READ_ONLY:
            sandbox.profile = WORKSPACE
        sandbox.workspace |= {"network_access": True} if rules & NETWORK_RULES else {}
        return sandbox

    @property
    def name(self) -> str:
        """The name of the permission profile that a run's turns use."""
        return NO_SANDBOX if self.profile == NO_SANDBOX else "wakeful"

    def settings(self, folder: Path, access: Access) -> dict[str, Any]:
        """Return the settings that put the run in this sandbox."""
        if self.profile == NO_SANDBOX:
            return {"sandbox_mode": "danger-full-access"}
        paths = {name: "read" for key, name in TEMPORARY_FOLDERS.items() if self.workspace.get(key)}
        paths |= dict.fromkeys(map(str, access.left_alone), "read")
        if self.profile != READ_ONLY:
            roots = (
                folder / Path(p).expanduser() for p in self.workspace.get("writable_roots", ())
            )
            paths |= dict.fromkeys(map(str, [*roots, *access.for_commits]), "write")
        paths |= dict.fromkeys(map(str, access.hidden_from(folder)), "deny")
        profile: dict[str, Any] = {"extends": self.profile, "filesystem": paths}
        profile |= {"network": {"enabled": True}} if self.workspace.get("network_access") else {}
        return {"default_permissions": "wakeful", "permissions.wakeful": profile}

    def for_thread(self) -> dict[str, Any]:
        """Return a thread's parameters, which override those that a resumed thread has saved."""
        return {
            "permissions": self.name,
            "approvalPolicy": self.approval,
            "approvalsReviewer": self.reviewer,
            "config": self.thread_settings,
            "model": self.thread_settings.get("model"),
        }

    def _add(self, settings: dict[str, Any]) -> None:
        """Apply one layer of settings over the earlier ones."""
        named = settings.get("default_permissions", self.profile)
        self.profile = PROFILES.get(settings.get("sandbox_mode", ""), named)
        self.workspace |= settings.get("sandbox_workspace_write", {})
        roots = [*self.workspace.get("writable_roots", ()), *settings.get("more_roots", ())]
        self.workspace["writable_roots"] = roots


def usual_profile_in(folder: Path) -> str:
    """Return the permission profile that a person's own session in this folder starts with."""
    return Sandbox.of(["codex"], folder, Access()).profile


def as_toml(value: Any) -> str:
    """Format a value as one line of TOML, for `-c`."""
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _files_for(profiles: list[dict[str, Any]], folder: Path) -> list[dict[str, Any]]:
    """Read the layers of settings that apply in a folder, from lowest priority to highest."""
    own, repository = config(), repository_of(folder)
    projects = own.get("projects", {})
    project = projects.get(str(folder)) or projects.get(str(repository)) or {}
    layers = [own, *profiles]
    if project.get("trust_level") != "trusted":
        return layers
    return [{"default_permissions": WORKSPACE}, *layers, config(repository / ".codex/config.toml")]


def _is_not_oss(flag_and_value: tuple[str, str]) -> bool:
    """Sort `--oss` first, so that `--local-provider` overrides it wherever it comes."""
    return flag_and_value[0] != "--oss"


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {name: _merged(earlier.get(name), value) for name, value in later.items()}


def _as_settings(flag_and_value: tuple[str, str]) -> dict[str, Any]:
    match flag_and_value:
        case ("-s" | "--sandbox", mode):
            return {"sandbox_mode": mode}
        case ("--add-dir", folder):
            return {"more_roots": [folder]}
        case ("--approve-for-me", _):
            return {"default_permissions": WORKSPACE, "approvals_reviewer": "auto_review"}
        case (flag, _) if flag in SWITCHES:
            never = {"approval_policy": "never"} if SWITCHES[flag] == NO_SANDBOX else {}
            return {"default_permissions": SWITCHES[flag]} | never
        case ("-a" | "--ask-for-approval", policy):
            return {"approval_policy": policy}
        case ("-m" | "--model", model):
            return {"model": model}
        case ("--search", _):
            return {"web_search": "live"}
        case ("--oss" | "--local-provider", provider):
            return {"model_provider": provider or config().get("oss_provider", "ollama")}
        case ("-c" | "--config", setting):
            with suppress(ValueError):
                return tomlkit.parse(setting).unwrap()
            name, _, word = setting.partition("=")  # Codex takes what is not TOML as a string.
            return {name.strip(): word.strip()}
    return {}


class CodexRegistry(Registry):
    @property
    def plugin_folder(self) -> Path:
        return home() / f"{SERVER_NAME}-plugin"

    def add_plugin(self, data_folder: Path) -> str:
        """Write the plugin as a marketplace of one, and have Codex install a copy from there."""
        super().add_plugin(data_folder)
        self.ask("plugin", "marketplace", "add", str(self.plugin_folder), must_succeed=True)
        self.ask("plugin", "add", PLUGIN, must_succeed=True)
        return "Codex will ask once whether to trust its hooks. Until you do, it shows no answers."

    def remove_plugin(self) -> None:
        self.ask("plugin", "remove", PLUGIN)
        self.ask("plugin", "marketplace", "remove", SERVER_NAME)
        super().remove_plugin()
        with suppress(OSError):
            (home() / "plugins/cache" / SERVER_NAME).rmdir()
        # Codex has no command to untrust a hook, so edit its config file.
        if ours := [key for key in config().get("hooks", {}).get("state", ()) if PLUGIN in key]:
            written: Any = tomlkit.parse((path := home() / "config.toml").read_bytes())
            for key in ours:
                del written["hooks"]["state"][key]
            path.write_bytes(tomlkit.dumps(written).encode())

    def entry(self) -> Entry | None:
        match events_in(self.ask("mcp", "get", SERVER_NAME, "--json") or ""):
            case [{"transport": {"command": command, "args": [*words], "env": dict(variables)}}]:
                return Entry(" ".join([command, *words]), variables.get("WAKEFUL_HOME", ""))
            case [_]:
                return Entry("", "")
        return None

    def add(self, command: Sequence[str], data_folder: str) -> None:
        """Add the server, and restore the user's own settings, which `codex mcp add` drops."""
        path, earlier = home() / "config.toml", entry_in(config())
        adding = ("mcp", "add", SERVER_NAME, "--env", f"WAKEFUL_HOME={data_folder}")
        self.ask(*adding, "--", *command, must_succeed=True)
        if path.exists():
            written = tomlkit.parse(path.read_bytes())
            kept = {name: earlier[name] for name in USERS_CHOICES if name in earlier}
            entry_in(written).update(WAITED_FOR | kept)
            path.write_bytes(tomlkit.dumps(written).encode())

    def remove(self) -> None:
        self.ask("mcp", "remove", SERVER_NAME, must_succeed=True)

    def sign_in_advice(self) -> str:
        if (
            os.environ.get("CODEX_API_KEY")
            or self.ask("login", "status", as_a_run=True) is not None
        ):
            return ""
        if "model_provider" in config():
            return ""  # Another provider has keys of its own.
        return NO_KEY


def entry_in(settings: Mapping[str, Any]) -> Any:
    return settings.get("mcp_servers", {}).get(SERVER_NAME, {})
