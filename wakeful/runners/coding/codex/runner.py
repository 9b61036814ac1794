"""The runner of Codex, which talks JSON-RPC to `codex app-server`."""

import asyncio
import os
import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from wakeful.errors import Invalid, quote
from wakeful.markup import as_code
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import (
    READING_COMMAND,
    CodingRunner,
    Event,
    Trouble,
    events_in,
    recorded_events,
    variables_like,
)
from wakeful.runners.coding.codex.settings import (
    NETWORK_RULES,
    NO_KEY,
    NO_SANDBOX,
    READ_ONLY,
    WAITED_FOR,
    WRITING_RULES,
    CodexRegistry,
    Sandbox,
    as_toml,
    config,
    entry_in,
    home,
    usual_profile_in,
)
from wakeful.runners.coding.registration import SERVER_NAME
from wakeful.runners.http import error_in
from wakeful.runners.mcp_config import relay_to
from wakeful.runners.outcomes import Failed, Outcome, Usage
from wakeful.runners.processes import Finished, Program
from wakeful.runners.questions import Question, Verdict, arguments_in_lines
from wakeful.timing import find_zone

PATCHES_KEPT = 10
"""Codex announces a patch before it asks about it, and may announce others in between."""
NO_TOOL_LIST = "Codex has no way to limit a run to a list of tools."
INTRODUCTION = {
    "clientInfo": {"name": SERVER_NAME, "version": "1"},
    "capabilities": {"experimentalApi": True},
}
IT_WAS_RUN = (
    "The command that you asked to run was allowed, and has now been run for you. Its output is "
    "above. Don't run it again: go on from there."
)
A_WEEK = 7 * 24 * 3600 * 1000
"""A command's timeout, in milliseconds. The run's own timeout ends it sooner."""
ELICITATION = "mcpServer/elicitation/request"
WIDENING = ("additionalPermissions", "networkApprovalContext", "grantRoot")
"""The fields by which an approval request asks for more access than the one call."""

# Codex has no codes for these errors, so its messages are matched.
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
FORBIDDEN = re.compile(
    r"Rejected\(.{0,2000}?` rejected: ([^\\]*)"
    r"|(approval policy is [Nn]ever|patch rejected: [\w -]*)"
)


class Refused(Exception):
    """The app server answered a request with an error, or exited."""


@dataclass
class CodexRunner(CodingRunner):
    """Talks to `codex app-server`, since `codex exec` can't ask for a permission."""

    name, label = "codex", "Codex"
    reports_cost = "as tokens"
    registry = CodexRegistry
    resume_words = ("codex", "resume")
    allowing_for_all = (
        "put `--sandbox workspace-write -c sandbox_workspace_write.network_access=true` in the "
        "agent's `--command`"
    )

    sandbox: Sandbox = field(init=False)
    patches: dict[str, str] = field(default_factory=dict, init=False)
    """Diffs by item id. A request to approve a patch gives only the id."""
    blocked: str = field(default="", init=False)
    approved: str = field(default="", init=False)
    """An approved command, to be run outside the sandbox once the current turn has ended."""
    program: Program = field(init=False)
    folder: Path = field(init=False)
    turn: object = field(default=None, init=False)
    hand_back: Event | None = field(default=None, init=False)

    @classmethod
    def own_variables(cls) -> list[str]:
        own = config()
        provider = own.get("model_providers", {}).get(own.get("model_provider"), {})
        keys = [provider.get("env_key", ""), *provider.get("env_http_headers", {}).values()]
        return variables_like("OPENAI_*", "CODEX_API_KEY", "CODEX_HOME", "CODEX_CA_*", *keys)

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        """Accept `Bash` rules only with `Edit`, since a writable sandbox lets any command run."""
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
        if brief.allowed_tools is not None:  # The wake-up may predate its agent's move to Codex.
            return Failed(NO_TOOL_LIST, is_final=True)
        return await super().run(brief)

    async def start(self, brief: Brief, fork: bool) -> Finished:
        report, began = self.report, datetime.now(UTC)
        self.sandbox = Sandbox.of(self.command, self.folder_for(brief), self.access)
        finished = await self.converse(
            self._arguments(brief), brief, partial(self._talk, brief, fork)
        )
        report.usage = report.totals.since(self.recorded_before or self.session_totals)
        if not report.session:
            self._read_refusal(report.error + finished.errors)
        if reset := RESET.search(report.error):
            report.resets_at = _end_of_minute(reset[1], _zone_of(brief))
        if report.session and not (report.question or report.was_denied):
            await self._note_denials(began)
        return finished

    async def _note_denials(self, began: datetime) -> None:
        """Note the denials that no event reports: by Codex's own rules, or by its sandbox."""
        results = await asyncio.to_thread(_results_since, self.report.session, began)
        if found := next(filter(None, map(FORBIDDEN.search, results)), None):
            why = as_code(found[1] or found[2], 200)
            self.note_denial("a call by its own settings", f"It was told {why}.")
        # A call that the sandbox blocked is not a denial if the model then got permission.
        elif not self.report.was_allowed:
            writes = (f"a write ({e[1]})" for e in map(FAILED_WRITE.search, results) if e)
            if blocked := self.blocked or next(writes, ""):
                self.note_denial(blocked, "That needs `Edit` or `network`.")

    async def _talk(self, brief: Brief, fork: bool, program: Program) -> None:
        self.program, self.folder = program, self.folder_for(brief)
        thread = self.sandbox.for_thread() | {"cwd": str(self.folder)}
        thread |= {"model": brief.model} if brief.model else {}
        thread |= {"threadId": brief.session, "excludeTurns": True} if brief.session else {}
        thread |= {} if brief.directory else {"ephemeral": True}
        verb = ("fork" if fork else "resume") if brief.session else "start"
        try:
            await self._request("initialize", INTRODUCTION)
            program.send({"method": "initialized"})
            if key := os.environ.get("CODEX_API_KEY"):  # Only `codex exec` reads this variable.
                await self._request("account/login/start", {"type": "apiKey", "apiKey": key})
            opened = await self._request(f"thread/{verb}", thread)
            self.report.session = str(opened["thread"]["id"])
            await self._prompt(brief.as_prompt())
            while self.approved and not self.report.question:
                command, self.approved = self.approved, ""
                await self._turn("thread/shellCommand", command=command, timeoutMs=A_WEEK)
                await self._prompt(IT_WAS_RUN)
        except Refused as refusal:
            self.report.error = str(refusal) or self.report.error

    async def _prompt(self, text: str) -> None:
        """Run one turn with Wakeful's permissions, and restore the person's own on the thread.

        Codex saves a thread's permissions by name, and won't open it for a person whose settings
        lack that name. So they are restored as soon as the turn has started, and at its end.
        """
        theirs = {"threadId": self.report.session, "permissions": usual_profile_in(self.folder)}
        self.hand_back = {"id": "back", "method": "thread/settings/update", "params": theirs}
        prompt = [{"type": "text", "text": text}]
        await self._turn("turn/start", input=prompt, permissions=self.sandbox.name)
        with suppress(Refused):
            await self._request("thread/settings/update", theirs)

    async def _turn(self, method: str, **params: object) -> None:
        self.report.has_ended = False
        await self._request(method, {"threadId": self.report.session, **params})
        while not self.report.has_ended and (events := await self.next_events(self.program)):
            for event in events:
                await self._take(event)

    async def _request(self, method: str, params: Event) -> Any:
        self.program.send({"id": method, "method": method, "params": params})
        while events := await self.next_events(self.program):
            for event in events:
                match event:
                    case {"id": id, "result": result} if id == method:
                        return result
                    case {"id": id, "error": error} if id == method:
                        raise Refused(error_in(error)[0])
                await self._take(event)
        raise Refused

    async def _take(self, event: Event) -> None:
        match event:
            case {"id": id, "method": str(method), "params": dict(params)}:
                await self._answer(id, method, params)
            case {"method": "item/started"} if self.hand_back:
                self.program.send(self.hand_back)
                self.hand_back = None
        self.read(event)

    async def _answer(self, id: object, method: str, params: Event) -> None:
        send, question = self.program.send, self._question_in(method, params, self.folder)
        if not question:
            error = {"error": {"code": -32601, "message": "Use ask_person."}}
            send(
                {"id": id} | ({"result": {"action": "decline"}} if method == ELICITATION else error)
            )
            return
        if self.approved:  # The turn is ending, so its other calls must wait for the next turn.
            word = "cancel"
        else:
            verdict = await self.decide(question)
            word = {Verdict.ALLOWED: "accept", Verdict.ASK: "cancel"}.get(verdict, "decline")
        # While any folder is hidden, Codex keeps even an approved command off the network. So
        # cancel the call and run it as a user's shell command, which leaves the sandbox unchanged.
        is_a_command = question.tool == "shell" and params.get("kind", "command") == "command"
        leaves_the_sandbox = is_a_command and not any(map(params.get, WIDENING))
        if word == "accept" and leaves_the_sandbox and self.sandbox.profile != NO_SANDBOX:
            place = shlex.quote(str(params.get("cwd") or self.folder))
            word, self.approved = "cancel", f"cd {place} && {params['command']}"
        send({"id": id, "result": {"action" if method == ELICITATION else "decision": word}})
        # Cancelling an MCP call or a subagent's call doesn't end the main turn, so interrupt it.
        if word == "cancel" and (
            method == ELICITATION or params.get("threadId") != self.report.session
        ):
            turn = {"threadId": self.report.session, "turnId": self.turn}
            send({"id": "stop", "method": "turn/interrupt", "params": turn})

    def _question_in(self, method: str, params: Event, folder: Path) -> Question | None:
        reason = params.get("reason")
        wider = {name: params[name] for name in WIDENING if params.get(name)}
        match method, params:
            case "item/commandExecution/requestApproval", {"command": str(command)}:
                may_write = not re.fullmatch(READING_COMMAND, _as_typed(command))
                call = {"command": command} | wider
                call |= (
                    {"cwd": params["cwd"]} if params.get("cwd") not in (None, str(folder)) else {}
                )
                return Question.about("shell", call, folder, reason, may_write)
            case "item/fileChange/requestApproval", {"itemId": str(id)} if id in self.patches:
                call = {"diff": self.patches[id]} | wider
                return Question.about("apply_patch", call, folder, reason, may_write=True)
            case _, {"serverName": server, "_meta": {"tool_params": arguments}}:
                call = {"request": params.get("message"), "arguments": arguments}
                return Question.about(f"mcp__{server}", call, folder, "", may_write=True)
        return None

    def read(self, event: Event) -> None:
        report, params = self.report, event.get("params")
        is_its_own = isinstance(params, dict) and params.get("threadId") in (None, report.session)
        match event.get("method"), params:
            case "turn/started", {"turn": {"id": turn}} if is_its_own:
                self.turn = turn
            case "item/started", {"item": dict(item)} if item.get("type") != "userMessage":
                report.has_begun, report.error, report.trouble = True, "", None
                self._read_start(item)
            case "item/completed", {"item": {"type": "agentMessage", "text": text}} if is_its_own:
                if report.reply:
                    self.supervisor.step("message", report.reply)
                report.reply = str(text)
            case "item/completed", {
                "item": {"type": "commandExecution", "command": command} as item
            }:
                if output := str(item.get("aggregatedOutput") or ""):
                    self.supervisor.step("output", output)
                if item.get("status") == "failed" and BLOCKED.search(output):
                    self.blocked = self.blocked or as_code(_as_typed(str(command)), 200)
            case "thread/tokenUsage/updated", {"tokenUsage": {"total": dict(total)}} if is_its_own:
                tokens = total.get("inputTokens"), total.get("outputTokens")
                report.totals = Usage.reported(None, *tokens)
            # Keep only the last error, since Codex also reports errors that it recovers from.
            case "error", {"error": {"message": said}} if is_its_own:
                self._read_error(error_in(events_in(str(said)) or said)[0])
            case "turn/completed", {"turn": dict(turn)} if is_its_own:
                report.has_ended, report.error, report.trouble = True, "", None
                if turn.get("status") != "completed":
                    said = error_in(turn.get("error") or "Its turn was interrupted.")[0]
                    self._read_error(error_in(events_in(said) or said)[0])

    def _read_start(self, item: Event) -> None:
        match item:
            case {"type": "commandExecution", "command": command} if (
                item.get("source") != "userShell"
            ):
                self.note_call("command", _as_typed(str(command)))
            case {"type": "fileChange", "id": id, "changes": [*changes]}:
                changes = [each for each in changes if isinstance(each, dict)]
                recent = list(self.patches.items())[-PATCHES_KEPT:]
                self.patches = dict(recent) | {str(id): "\n".join(map(_diff_of, changes))}
                paths = ", ".join(str(each.get("path")) for each in changes)
                self.note_call("file", f"Edit {paths}", self.patches[str(id)])
            case {"type": "mcpToolCall", "server": server, "tool": tool, "arguments": arguments}:
                detail = arguments_in_lines(arguments) if isinstance(arguments, dict) else ""
                self.note_call("tool", f"mcp__{server}__{tool}", detail)
            case {"type": "webSearch", "query": query}:
                self.note_call("tool", f"Search for {query}")

    def _read_error(self, said: str) -> None:
        report, is_signed_out = self.report, "401 Unauthorized" in said
        report.error, report.trouble = said or "an error", None
        if USAGE_LIMIT.search(said):
            report.trouble = Trouble.USAGE_LIMIT
        elif is_signed_out:
            report.error = f"It is not signed in (401). {NO_KEY}"
        elif PASSING.search(said):
            report.trouble = Trouble.PASSING

    def _read_refusal(self, errors: str) -> None:
        """Work out from its errors why Codex failed before it had opened a session."""
        report = self.report
        if "required MCP servers failed to initialize: wakeful" in errors:
            report.error = "Wakeful's tools could not be reached. Is the web server running?"
            report.trouble = Trouble.PASSING
        for words, trouble in REFUSALS.items():
            if words in errors:
                report.trouble = trouble

    def _arguments(self, brief: Brief) -> list[str]:
        # These settings merge into the user's own entry, whose transport can't be changed.
        if "command" in entry_in(config()):
            transport = relay_to(brief.url) | {"env_vars": ["WAKEFUL_RUN_TOKEN"]}
        else:
            transport = {"url": f"{brief.url}/mcp", "bearer_token_env_var": "WAKEFUL_TOKEN"}
        server = (
            transport | WAITED_FOR | {"enabled": True, "default_tools_approval_mode": "approve"}
        )
        values = {f"mcp_servers.{SERVER_NAME}.{name}": value for name, value in server.items()}
        access = self.access
        values |= self.sandbox.settings(self.folder_for(brief), access)
        if access.only_rules:  # Other MCP servers run outside the sandbox.
            others = config().get("mcp_servers", {}).keys() - {SERVER_NAME}
            values |= {f"mcp_servers.{name}.enabled": False for name in others}
        if os.environ.get("CODEX_API_KEY"):  # The key must not replace the person's saved login.
            values["cli_auth_credentials_store"] = "ephemeral"
        settings = [f"{name}={as_toml(value)}" for name, value in values.items()]
        return [
            *self.sandbox.command,
            *(w for each in settings for w in ("-c", each)),
            "app-server",
        ]


def _as_typed(command: str) -> str:
    """Unwrap a command from the `sh -c` that Codex puts around it."""
    with suppress(ValueError):
        match shlex.split(command):
            case [_, "-c" | "-lc", inner]:
                return inner
    return command


def _diff_of(change: Event) -> str:
    """Format a change as a diff. For an added or deleted file, Codex gives only the content."""
    kind = change["kind"] if isinstance(change.get("kind"), dict) else {}
    mark = {"add": "+", "delete": "-"}.get(str(kind.get("type")), "")
    lines = [mark + line for line in str(change.get("diff")).split("\n")]
    moved = f" to {kind['move_path']}" if kind.get("move_path") else ""
    return "\n".join([f"{kind.get('type')} {change.get('path')}{moved}", *lines])


def _results_since(session: str, began: datetime) -> list[str]:
    """Return the call results in a session's file that show a denial, from `began` on."""
    since = began.isoformat(timespec="milliseconds").removesuffix("+00:00")
    events = recorded_events(CodexRunner.record_of(session), b'_call_output"')
    results = (str(event) for event in events if str(event.get("timestamp")) >= since)
    return [each for each in results if FORBIDDEN.search(each) or FAILED_WRITE.search(each)]


def _tokens_in(usage: Any) -> Usage:
    tokens = usage if isinstance(usage, dict) else {}
    return Usage.reported(None, tokens.get("input_tokens"), tokens.get("output_tokens"))


def _zone_of(brief: Brief) -> tzinfo:
    """Return the zone to run Codex in. It prints times without one, so both sides must agree."""
    zone = find_zone(brief.timezone)
    return zone if isinstance(zone, ZoneInfo) else UTC


def _end_of_minute(said: str, zone: tzinfo) -> datetime | None:
    """Parse a reset time, and round it up. Codex omits the seconds, and the date if it is today."""
    try:
        today = datetime.now(zone).replace(second=0, microsecond=0)
        return parser.parse(said, default=today).astimezone(UTC) + timedelta(minutes=1)
    except (ValueError, OverflowError):
        return None
