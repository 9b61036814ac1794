"""Codex."""

import asyncio
import os
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import tomlkit
from dateutil import parser

from wakeful.errors import Invalid, quote
from wakeful.markup import as_code
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import (
    CodingRunner,
    Event,
    Trouble,
    events_in,
    recorded_events,
    variables_like,
)
from wakeful.runners.coding.codex_settings import (
    NETWORK_RULES,
    READ_ONLY,
    WRITING_RULES,
    Sandbox,
    as_toml,
    config,
    home,
)
from wakeful.runners.coding.registration import SERVER_NAME, Entry, Registry
from wakeful.runners.http import error_in
from wakeful.runners.outcomes import Failed, Outcome, Usage
from wakeful.runners.processes import Finished
from wakeful.timing import find_zone

NO_TOOL_LIST = "Codex has no way to limit a run to a list of tools."
DENIED = "Codex was denied"
PLUGIN = f"{SERVER_NAME}@{SERVER_NAME}"
NO_KEY = "Run `codex login`, or set CODEX_API_KEY: OPENAI_API_KEY alone signs nothing."
WAITED_FOR = {"required": True, "startup_timeout_sec": 60}
"""Otherwise Codex goes on without a server that has not answered within a second."""
USERS_CHOICES = (
    *("tools", "enabled_tools", "disabled_tools", "default_tools_approval_mode"),
    "tool_timeout_sec",
)
"""The keys of a server's entry that are not about how it is reached."""

# Codex reports its troubles only in sentences.
REFUSALS = {
    "no rollout found for thread id": Trouble.SESSION_IS_GONE,
    "already has an active writer": Trouble.SESSION_IS_OPEN,
}
USAGE_LIMIT = re.compile(r"hit your .{0,40}limit|usage limit", re.IGNORECASE)
RESET = re.compile(r"try again at (.{1,40}?[AP]M)", re.IGNORECASE)
PASSING = re.compile(
    r"high demand|at capacity|overloaded|stream disconnected|error sending request|^Reconnecting"
    r"|connection failed|status:? (408|429|5\d\d)",
    re.IGNORECASE,
)
BLOCKED = re.compile(
    r"Read-only file system|Operation not permitted|Network is unreachable|error connecting to"
    r"|Could(?:n't| not) (?:connect to server|resolve host)|failure in name resolution"
)
FAILED_WRITE = re.compile(r'"exit_code":[1-9].{0,2000}?(Read-only file system|not permitted)')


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
        path, earlier = home() / "config.toml", _entry_in(config())
        adding = ("mcp", "add", SERVER_NAME, "--env", f"WAKEFUL_HOME={data_folder}")
        self.ask(*adding, "--", *command, must_succeed=True)
        if path.exists():
            written = tomlkit.parse(path.read_bytes())
            kept = {name: earlier[name] for name in USERS_CHOICES if name in earlier}
            _entry_in(written).update(WAITED_FOR | kept)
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


class CodexRunner(CodingRunner):
    name, label = "codex", "Codex"
    reports_cost = "as tokens"
    registry = CodexRegistry
    resume_words = ("codex", "resume")
    allowing_for_all = (
        "put `--sandbox workspace-write -c sandbox_workspace_write.network_access=true` in the "
        "agent's `--command`"
    )

    @classmethod
    def own_variables(cls) -> list[str]:
        own = config()
        provider = own.get("model_providers", {}).get(own.get("model_provider"), {})
        keys = [provider.get("env_key", ""), *provider.get("env_http_headers", {}).values()]
        return variables_like("OPENAI_*", "CODEX_API_KEY", "CODEX_HOME", "CODEX_CA_*", *keys)

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        """A sandbox that may write lets any command run in it, so rules for commands are met."""
        words = {rule: rule.lower() for rule in rules}
        wrong = [rule for rule, word in words.items() if word not in WRITING_RULES | NETWORK_RULES]
        if WRITING_RULES & {*words.values()}:
            wrong = [rule for rule in wrong if rule.partition("(")[0] != "Bash"]
        if wrong:
            raise Invalid(
                f"Codex has a sandbox, and no rule like {quote(wrong[0])}. Allow Edit, to write in "
                "its folder and commit in a worktree, or network."
            )

    def may_write(self, folder: Path, allowed_tools: list[str] | None) -> bool:
        return Sandbox.of(self.command, folder, self.access).profile != READ_ONLY

    @classmethod
    def record_of(cls, session: str) -> Path | None:
        return next(home().glob(f"sessions/*/*/*/rollout-*-{session}.jsonl"), None)

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        raise Invalid(f"{NO_TOOL_LIST} Leave allowed_tools out.")

    @classmethod
    def calling_session(cls, variables: Mapping[str, str], meta: Mapping[str, Any]) -> object:
        return meta.get("threadId")

    @classmethod
    def folder_of(cls, session: str) -> str | None:
        match next(recorded_events(cls.record_of(session), b'"session_meta"'), None):
            case {"payload": {"cwd": str(folder)}}:
                return folder
        return None

    @classmethod
    def recorded_totals(cls, session: str) -> Usage | None:
        totals = None
        for event in recorded_events(cls.record_of(session), b'"total_token_usage"'):
            match event:
                case {"payload": {"info": {"total_token_usage": tokens}}}:
                    totals = _tokens_in(tokens)
        return totals

    def environment(self, brief: Brief) -> dict[str, str]:
        own = {"TZ": str(_zone_of(brief)), "WAKEFUL_RUN_TOKEN": brief.token}
        return super().environment(brief) | own

    async def run(self, brief: Brief) -> Outcome:
        if brief.allowed_tools is not None:  # Refused at creation, unless it had another runner.
            return Failed(NO_TOOL_LIST, is_final=True)
        return await super().run(brief)

    async def start(self, brief: Brief, fork: bool) -> Finished:
        report, began = self.report, datetime.now(UTC)
        finished = await self.converse(self._arguments(brief, fork, _by_address(brief)), brief)
        # Settings merge into the user's own entry, whose transport can't be changed.
        if finished.code and "not supported for stdio" in finished.errors:
            finished = await self.converse(self._arguments(brief, fork, _by_relay(brief)), brief)
        report.usage = report.totals.since(self.recorded_before or self.session_totals)
        if finished.code and not report.session:
            self._read_refusal(finished.errors)
        if reset := RESET.search(report.error):
            report.resets_at = _end_of_minute(reset[1], _zone_of(brief))
        if report.session and not self._has_noted_a_block:
            self._note_block(await asyncio.to_thread(_block_since, report.session, began))
        return finished

    def read(self, event: Event) -> None:
        report = self.report
        match event:
            case {"type": "thread.started", "thread_id": str(session)}:
                report.session = session
            case {"item": {"type": kind} as item} if kind != "error":
                report.has_begun, report.error, report.trouble = True, "", None
                if event.get("type") == "item.completed":
                    self._read_item(item)
            case {"type": "turn.completed"}:
                report.totals = _tokens_in(event.get("usage"))
                report.reply, report.error, report.trouble = report.reply or "", "", None
            # The last one counts: Codex also reports the errors that it gets over.
            case {"type": "turn.failed", "error": {"message": said}} | {
                "type": "error",
                "message": said,
            }:
                self._read_error(error_in(events_in(str(said)) or said)[0])

    def _read_item(self, item: Event) -> None:
        match item:
            case {"type": "agent_message", "text": text}:
                self.report.reply = str(text)
            case {"type": "command_execution", "status": "failed" | "declined", "command": command}:
                if item.get("exit_code") is None or BLOCKED.search(
                    str(item.get("aggregated_output"))
                ):
                    self._note_block(as_code(command, 200))

    def _read_error(self, said: str) -> None:
        report, is_unsigned = self.report, "401 Unauthorized" in said
        report.error, report.trouble = said or "an error", None
        if USAGE_LIMIT.search(said):
            report.trouble = Trouble.USAGE_LIMIT
        elif is_unsigned:
            report.error = f"It is not signed in (401). {NO_KEY}"
        elif PASSING.search(said):
            report.trouble = Trouble.PASSING

    def _read_refusal(self, errors: str) -> None:
        """Why it ended before it had begun."""
        report = self.report
        if "required MCP servers failed to initialize: wakeful" in errors:
            report.error = "Wakeful's tools could not be reached. Is the web server running?"
            report.trouble = Trouble.PASSING
        for words, trouble in REFUSALS.items():
            if words in errors:
                report.trouble = trouble

    @property
    def _has_noted_a_block(self) -> bool:
        return any(note.startswith(DENIED) for note in self.report.notes)

    def _note_block(self, what: str) -> None:
        if what and not self._has_noted_a_block:
            self.report.notes.append(
                f"{DENIED} {what}. That needs `Edit` or `network`. {self.how_to_allow}"
            )

    def _arguments(self, brief: Brief, fork: bool, transport: dict[str, Any]) -> list[str]:
        server = (
            transport | WAITED_FOR | {"enabled": True, "default_tools_approval_mode": "approve"}
        )
        values = {f"mcp_servers.{SERVER_NAME}.{name}": value for name, value in server.items()}
        folder = Path(brief.directory or self.workspace)
        sandbox = Sandbox.of(self.command, folder, self.access)
        values |= sandbox.settings(folder, self.access)
        if self.access.only_rules:  # Other servers, and the person's rules, reach past the sandbox.
            others = config().get("mcp_servers", {}).keys() - {SERVER_NAME}
            values |= {f"mcp_servers.{name}.enabled": False for name in others}
        settings = [f"{name}={as_toml(value)}" for name, value in values.items()]
        return [
            *sandbox.command,
            *("exec", "--json", "--skip-git-repo-check", "-C", str(folder)),
            *(("--ignore-rules",) if self.access.only_rules else ()),
            *(() if brief.directory else ("--ephemeral",)),
            *(("-m", brief.model) if brief.model else ()),
            *(word for setting in settings for word in ("-c", setting)),
            *(("fork" if fork else "resume", brief.session) if brief.session else ()),
            "-",
        ]


def _by_address(brief: Brief) -> dict[str, Any]:
    return {"url": f"{brief.url}/mcp", "bearer_token_env_var": "WAKEFUL_TOKEN"}


def _by_relay(brief: Brief) -> dict[str, Any]:
    arguments = ["-I", "-m", "wakeful.runners.coding.relay", f"{brief.url}/mcp"]
    return {"command": sys.executable, "args": arguments, "env_vars": ["WAKEFUL_RUN_TOKEN"]}


def _entry_in(settings: Mapping[str, Any]) -> Any:
    return settings.get("mcp_servers", {}).get(SERVER_NAME, {})


def _block_since(session: str, began: datetime) -> str:
    """A write that the sandbox has blocked is in no event, only in the record."""
    since = began.isoformat(timespec="milliseconds").removesuffix("+00:00")
    for event in recorded_events(CodexRunner.record_of(session), b'_call_output"'):
        if str(event.get("timestamp")) >= since and (found := FAILED_WRITE.search(str(event))):
            return f"a write ({found[1]})"
    return ""


def _tokens_in(usage: Any) -> Usage:
    tokens = usage if isinstance(usage, dict) else {}
    return Usage.reported(None, tokens.get("input_tokens"), tokens.get("output_tokens"))


def _zone_of(brief: Brief) -> tzinfo:
    """Codex names no zone with a time, so it is given one that both sides know."""
    zone = find_zone(brief.timezone)
    return zone if isinstance(zone, ZoneInfo) else UTC


def _end_of_minute(said: str, zone: tzinfo) -> datetime | None:
    """Codex leaves the seconds out, and the date if it is today's."""
    try:
        today = datetime.now(zone).replace(second=0, microsecond=0)
        return parser.parse(said, default=today).astimezone(UTC) + timedelta(minutes=1)
    except (ValueError, OverflowError):
        return None
