"""Profiles of the ACP programs that Wakeful knows by name. Any other program gets plain ACP."""

import json
import os
import sqlite3
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import tomlkit

from wakeful.git import repository_of
from wakeful.runners.base import ReportsCost
from wakeful.runners.coding.base import Event, events_in, recorded_events, settings_in
from wakeful.runners.coding.registration import HOOK_SECONDS, SERVER_NAME, SKILL
from wakeful.runners.outcomes import Usage

HERE = Path(__file__).parent


class Launch(NamedTuple):
    """The extra flags and variables that a run's program is started with."""

    flags: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    stop_file: Path | None = None
    """If set, the program ends its turn once this file exists, and needs no `session/cancel`."""


class Record(NamedTuple):
    """The facts about a session that are read from a program's own files."""

    folder: str | None = None
    totals: Usage | None = None
    size: int = 0
    """Any number that grows whenever the session is used."""


@dataclass(frozen=True)
class Profile:
    name: str
    label: str
    arguments: tuple[str, ...] = ()
    """The arguments that make the program speak ACP."""
    resume_words: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    reports_cost: ReportsCost = "if it likes"
    launch: Callable[[Path, Path, bool], Launch] = field(default=lambda *_: Launch())
    """Called with the run's folder, a private folder, and whether the program must ask first."""
    record: Callable[[str], Record] = field(default=lambda _: Record())
    plugin_folder: Callable[[], Path] = Path
    plugin: Callable[[Event, str], dict[str, str]] = field(default=lambda *_: {})
    """Builds the files that `connect` writes, from Wakeful's MCP server and its hook's command.

    The first file must hold the server, as JSON on one line.
    """


def _launch_opencode(folder: Path, private: Path, must_ask: bool) -> Launch:
    """Make OpenCode ask for permission, since by default it allows everything.

    The plugin does that and keeps the person's deny rules. The `**` rule is the fallback, in case
    the plugin is not loaded.
    """
    # With any plugin, OpenCode waits for npm at start-up, which retries for minutes when offline.
    variables = {"npm_config_fetch_retries": "0"}
    if not must_ask:
        return Launch(variables=variables)
    names = "OPENCODE_CONFIG_CONTENT", "OPENCODE_PERMISSION"
    match [events_in(os.environ.get(name) or "{}") for name in names]:
        case [[theirs], [rules]]:
            plugins = [*theirs.get("plugin", ()), (HERE / "opencode_run.js").as_uri()]
            values = theirs | {"plugin": plugins}, rules | {"**": "ask"}
            variables |= zip(names, map(json.dumps, values), strict=True)
            variables["WAKEFUL_HAS_ASKED"] = str(stop_file := private / "asked")
            return Launch((), variables, stop_file=stop_file)
    note = f"It had no tools, since {' or '.join(names)} is not strict JSON."
    return Launch((), variables | {"OPENCODE_PERMISSION": '{"**": "deny"}'}, (note,))


def _record_of_opencode(session: str) -> Record:
    """Read a session from OpenCode's database. ACP gives only the last model call's tokens."""
    file = _folder("XDG_DATA_HOME", ".local/share") / "opencode/opencode.db"
    query = """SELECT directory, cost, tokens_input + tokens_cache_read + tokens_cache_write,
        tokens_output + tokens_reasoning FROM session WHERE id = ?"""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db,
    ):
        for folder, cost, read, written in db.execute(query, [session]):
            return Record(folder, Usage.reported(cost, read, written), read + written)
    return Record()


def _plugin_for_opencode(server: Event, hook: str) -> dict[str, str]:
    script = (HERE / "opencode_terminal.js").read_text()
    facts = f"const server = {json.dumps(server)}\nconst hook = {json.dumps(hook)}\n"
    return {f"plugins/{SERVER_NAME}.js": facts + script, f"skills/{SERVER_NAME}/SKILL.md": SKILL}


def _launch_gemini(folder: Path, private: Path, must_ask: bool) -> Launch:
    """Make Gemini CLI ask for permission by an admin policy, and trust the folder if allowed.

    An admin policy overrides the person's rules, so their deny rules are copied into it.
    """
    flags: tuple[str, ...] = ()
    if must_ask:
        asking = ["run_shell_command", "write_file", "replace", "web_fetch", "mcp_*"]
        rules: list[Event] = [
            {"toolName": asking, "decision": "ask_user", "priority": 1},
            {"toolName": "*", "mcpName": SERVER_NAME, "decision": "allow", "priority": 2},
            {"toolName": "invoke_agent", "decision": "deny", "priority": 2},
        ]
        rules += [each | {"priority": 3} for each in _denials_of_gemini(folder)]
        (policy := private / "policy.toml").write_text(tomlkit.dumps({"rule": rules}))
        flags = "--admin-policy", str(policy)
    if _gemini_may_trust(folder):
        return Launch(flags, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})
    note = "It had none of Wakeful's tools. Start `gemini` in the repository once, and trust it."
    return Launch(flags, notes=(note,))


def _denials_of_gemini(folder: Path) -> Iterator[Event]:
    for home in (_gemini_home(), folder / ".gemini"):
        settings = settings_in(home / "settings.json")
        for excluded in settings.get("tools", {}).get("exclude", ()):
            tool, _, prefix = str(excluded).removesuffix(")").partition("(")
            which = {"toolName": "run_shell_command", "commandPrefix": prefix}
            yield (which if prefix else {"toolName": tool}) | {"decision": "deny"}
        for place in (home / "policies", *map(Path, settings.get("policyPaths", ()))):
            for file in (place.expanduser(), *place.expanduser().glob("*.toml")):
                with suppress(OSError, ValueError):
                    rules = tomllib.loads(file.read_text()).get("rule", ())
                    yield from (each for each in rules if each.get("decision") == "deny")


def _gemini_may_trust(folder: Path) -> bool:
    """True if Wakeful may tell Gemini CLI to trust the folder.

    Gemini CLI drops all MCP servers in an untrusted folder, such as a new worktree. But trust also
    enables the folder's own settings and hooks, which only the person may grant.
    """
    levels, repository = settings_in(_gemini_home() / "trustedFolders.json"), repository_of(folder)
    places = {Path(p).parent if e == "TRUST_PARENT" else Path(p): e for p, e in levels.items()}
    if nearest := next((p for p in (repository, *repository.parents) if p in places), None):
        return bool(places[nearest] != "DO_NOT_TRUST")
    own = [each for each in (folder, *folder.parents) if not Path.home().is_relative_to(each)]
    return not any((each / name).exists() for each in own for name in (".gemini", ".env"))


def _record_of_gemini(session: str) -> Record:
    """Read a session from Gemini CLI's log. A changed message is logged again, so count by id."""
    for file in _gemini_home().glob(f"tmp/*/chats/session-*-{session[:8]}.jsonl"):
        with suppress(OSError):
            tokens = {
                e.get("id"): e.get("tokens") or {} for e in recorded_events(file, b'"tokens"')
            }
            read = sum(each.get("input", 0) for each in tokens.values())
            written = sum(e.get("output", 0) + e.get("thoughts", 0) for e in tokens.values())
            folder = (file.parents[1] / ".project_root").read_text()
            return Record(folder, Usage.reported(None, read, written), read + written)
    return Record()


def _plugin_for_gemini(server: Event, hook: str) -> dict[str, str]:
    calls = {"hooks": [{"type": "command", "command": hook, "timeout": HOOK_SECONDS * 1000}]}
    hooks: Event = dict.fromkeys(["SessionStart", "BeforeAgent", "AfterAgent"], (calls,))
    hooks["BeforeTool"] = [calls | {"matcher": f"mcp_{SERVER_NAME}_.*"}]
    manifest = {"name": SERVER_NAME, "version": "1.0.0", "mcpServers": {SERVER_NAME: server}}
    return {
        "gemini-extension.json": json.dumps(manifest),
        "hooks/hooks.json": json.dumps({"hooks": hooks}, indent=2),
        f"skills/{SERVER_NAME}/SKILL.md": SKILL,
    }


def _gemini_home() -> Path:
    return _folder("GEMINI_CLI_HOME", "") / ".gemini"


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home).absolute()


ANY = Profile("acp", "ACP agent")
OPENCODE = Profile(
    "opencode",
    "OpenCode",
    arguments=("acp",),
    resume_words=("opencode", "--session"),
    variables=(
        *("OPENCODE_*", "XDG_*_HOME", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_API_KEY"),
        *("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ),
    reports_cost="always",
    launch=_launch_opencode,
    record=_record_of_opencode,
    plugin_folder=lambda: _folder("XDG_CONFIG_HOME", ".config") / "opencode",
    plugin=_plugin_for_opencode,
)
GEMINI = Profile(
    "gemini",
    "Gemini CLI",
    arguments=("--acp",),
    resume_words=("gemini", "--resume"),
    variables=("GEMINI_*", "GOOGLE_*"),
    reports_cost="as tokens",
    launch=_launch_gemini,
    record=_record_of_gemini,
    plugin_folder=lambda: _gemini_home() / "extensions" / SERVER_NAME,
    plugin=_plugin_for_gemini,
)
