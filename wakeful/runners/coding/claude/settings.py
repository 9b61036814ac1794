"""Claude Code's settings: its sign-in, its permission rules, and Wakeful's MCP server."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wakeful.git import repository_of
from wakeful.markup import as_code
from wakeful.runners.coding.base import READING_COMMAND, settings_in, variables_like
from wakeful.runners.coding.registration import SERVER_NAME, Entry, Registry
from wakeful.runners.mcp_config import MCP_PREFIX

SIGN_IN_SETTINGS = ("env", "model", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")
MANAGED_SETTINGS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
OWN_VARIABLES = (
    *("ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_*"),
)
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": ("GOOGLE_*", "GCLOUD_PROJECT", "CLOUD_ML_REGION", "VERTEX_REGION_*"),
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}

SIMPLE_COMMAND = re.compile(r"([\w./-]+)((?: [a-z][a-z-]*(?!\S)){0,2})(?: [^;&|<>()`$*\\\n]*)?")
"""Matches a program, up to two subcommands, and arguments that have no shell syntax."""
LONGEST_RULE = 150
RULE = re.compile(r"(?:[A-Z]\w*|mcp__[\w*-]+)(?:\(.*?\)(?![^\s,]))?")
SPECIAL_IN_A_RULE = r"[][()*\\]"
ONLY_READS = re.compile(
    rf"(Read|Glob|Grep|WebFetch|WebSearch|{MCP_PREFIX}(__\S+)?)(\(.*\))?"
    rf"|Bash\({READING_COMMAND}\)"
)


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def sign_in_variables() -> list[str]:
    """Name the variables that Claude Code signs in with, including those of a chosen cloud."""
    chosen = {**os.environ, **settings_in(home() / "settings.json").get("env", {})}
    clouds = (names for switch, names in CLOUDS.items() if switch in chosen)
    return variables_like(*OWN_VARIABLES, *(name for names in clouds for name in names))


def settings_for(folder: Path) -> list[dict[str, Any]]:
    """Read all the settings that could apply in a folder. A worktree has its repository's too."""
    projects = dict.fromkeys([folder, *folder.parents, repository_of(folder)])
    files = [
        home() / "settings.json",
        *(p / ".claude" / f"settings{local}.json" for p in projects for local in ("", ".local")),
        *(Path(each, "managed-settings.json") for each in MANAGED_SETTINGS),
    ]
    return [settings_in(file) for file in files]


def settings_that_allow_nothing(folder: Path) -> dict[str, Any]:
    """Keep only the person's sign-in settings and deny rules."""
    every = settings_for(folder)
    denied = [rule for each in every for rule in each.get("permissions", {}).get("deny", [])]
    kept = {name: every[0][name] for name in SIGN_IN_SETTINGS if name in every[0]}
    return kept | {"permissions": {"deny": denied}}


def rule_about(tool: str, path: Path) -> str:
    return f"{tool}(/{re.sub(SPECIAL_IN_A_RULE, '?', str(path))}{'/**' if path.is_dir() else ''})"


def rule_for(command: str) -> str:
    """Suggest a narrow rule, since one for all of `rm` or `git` would allow far too much."""
    simple = SIMPLE_COMMAND.fullmatch(command)
    rule = simple and (f"Bash({simple[1]}{simple[2]}:*)" if simple[2] else f"Bash({command})")
    if rule and len(rule) <= LONGEST_RULE:
        return as_code(rule, LONGEST_RULE)
    return "a rule such as `Bash(gh pr view:*)` for each program in it"


class ClaudeRegistry(Registry):
    @property
    def plugin_folder(self) -> Path:
        """A folder among Claude Code's skills, where a plugin loads without being installed."""
        return home() / "skills" / SERVER_NAME

    def entry(self) -> Entry | None:
        if (text := self.ask("mcp", "get", SERVER_NAME)) is None:
            return None
        facts = dict(re.findall(r"^ +(\w+)(?:: |=)(.*)$", text, re.MULTILINE))
        return Entry(f"{facts.get('Command')} {facts.get('Args')}", facts.get("WAKEFUL_HOME", ""))

    def add(self, command: Sequence[str], data_folder: str) -> None:
        self.ask("mcp", "remove", "--scope", "user", SERVER_NAME)
        adding = ("mcp", "add", "--scope", "user", SERVER_NAME, "-e", f"WAKEFUL_HOME={data_folder}")
        self.ask(*adding, "--", *command, must_succeed=True)

    def remove(self) -> None:
        self.ask("mcp", "remove", "--scope", "user", SERVER_NAME, must_succeed=True)

    def sign_in_advice(self) -> str:
        return "Run: claude auth login" if self.ask("auth", "status", as_a_run=True) is None else ""
