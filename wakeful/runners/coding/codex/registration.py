"""Connecting Codex: its list of MCP servers, and its plugins."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from wakeful.runners.coding.base import (
    events_in,
)
from wakeful.runners.coding.codex.settings import (
    config,
    home,
)
from wakeful.runners.coding.registration import SERVER_NAME, Entry, Registry

PLUGIN = f"{SERVER_NAME}@{SERVER_NAME}"
NO_KEY = "Run `codex login`, or set CODEX_API_KEY: OPENAI_API_KEY alone signs nothing."
WAITED_FOR = {"required": True, "startup_timeout_sec": 60}
"""Otherwise Codex goes on without a server that has not answered within a second."""
USERS_CHOICES = (
    *("tools", "enabled_tools", "disabled_tools", "default_tools_approval_mode"),
    "tool_timeout_sec",
)
"""The keys of a server's entry that are not about how it is reached."""


class CodexRegistry(Registry):
    @property
    def plugin_folder(self) -> Path:
        return home() / f"{SERVER_NAME}-plugin"

    def add_plugin(self, data_folder: Path) -> str:
        """Codex installs a copy of the folder, from a marketplace that lists only that."""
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
        # Codex has no command that forgets that a hook was trusted.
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
        """`codex mcp add` drops what a user has set on the entry, and has no flags for that."""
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
