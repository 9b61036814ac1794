"""The runner of Claude Code, which talks to `claude -p` in lines of JSON."""

import json
import os
import re
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from wakeful.errors import Invalid, quote
from wakeful.git import root_above
from wakeful.markup import as_code
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import CodingRunner, Event, Trouble, events_in, recorded_events
from wakeful.runners.coding.claude.settings import (
    ONLY_READS,
    RULE,
    ClaudeRegistry,
    home,
    rule_about,
    rule_for,
    settings_for,
    settings_that_allow_nothing,
    sign_in_variables,
)
from wakeful.runners.coding.registration import SERVER_NAME, take_flags, without_flags
from wakeful.runners.http import is_passing
from wakeful.runners.mcp_config import MCP_PREFIX, mcp_config
from wakeful.runners.outcomes import LARGEST_OUTPUT, Usage
from wakeful.runners.processes import Finished, Program, run_program
from wakeful.runners.questions import (
    LONGEST_OPTION,
    LONGEST_QUESTION,
    MOST_OPTIONS,
    Question,
    Verdict,
    arguments_in_lines,
)
from wakeful.words import listed

UNATTENDED = ("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
DISABLED_TOOLS = "CronCreate,ScheduleWakeup,EnterWorktree"
"""Tools that a run lacks: their jobs would die with it, and their worktrees are in the checkout."""
FILE_TOOLS = ("Read", "Write", "Edit", "MultiEdit", "NotebookEdit")
REFUSAL = "This is not allowed. Don't try it another way: finish without it, and say so."
PERMISSION_FLAGS = ("--permission-mode", "--dangerously-skip-permissions")
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
RECORDED_INPUT_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
UNKNOWN_SESSION = re.compile("No conversation found with session|requires a valid session ID")
MOST_DENIALS_SHOWN = 5
ALLOWING_FLAGS = ("--allowedTools", "--allowed-tools")
WIDENING_FLAGS = {
    **dict.fromkeys([*ALLOWING_FLAGS, "--add-dir", "--mcp-config"], 1000),
    **dict.fromkeys(["--permission-mode", "--permission-prompt-tool", "--plugin-dir"], 1),
    **dict.fromkeys(["--settings", "--setting-sources"], 1),
    "--dangerously-skip-permissions": 0,
}
"""The flags that can let a run do more than read, each with the most values that it takes."""


@dataclass
class ClaudeRunner(CodingRunner):
    name, label = "claude", "Claude Code"
    reports_cost = "always"
    registry = ClaudeRegistry
    resume_words = ("claude", "--resume")
    allowing_for_all = "add it to `permissions.allow` in Claude Code's settings.json"

    commands: set[str] = field(default_factory=set, init=False)
    """The ids of the Bash calls, whose output is recorded as steps."""
    decided: set[str] = field(default_factory=set, init=False)

    @classmethod
    def own_variables(cls) -> list[str]:
        return sign_in_variables()

    @classmethod
    def check_rules(cls, rules: list[str]) -> None:
        if wrong := [quote(rule) for rule in rules if not RULE.fullmatch(rule)]:
            raise Invalid(
                f"{wrong[0]} is not a Claude Code rule. Write Edit, or Bash(git commit:*)."
            )

    def may_write(self, folder: Path, allowed_tools: list[str] | None) -> bool:
        if allowed_tools is not None and all(map(self._only_reads, allowed_tools)):
            return False
        rules = list(self.access.rules)
        if not self.access.only_rules:
            for flag, value in take_flags(self.command, WIDENING_FLAGS)[1]:
                if flag in ALLOWING_FLAGS:
                    rules += RULE.findall(value)
                elif value not in ("dontAsk", "plan", "manual", "default"):
                    return True
            for settings in settings_for(folder):
                if {"PreToolUse", "PermissionRequest"} & {*settings.get("hooks", ())}:
                    return True
                rules += settings.get("permissions", {}).get("allow", [])
                rules += ["Bash"] if settings.get("sandbox", {}).get("enabled") else []
        return not all(map(self._only_reads, rules))

    @classmethod
    def record_of(cls, session: str) -> Path | None:
        return next(home().glob(f"projects/*/{session}.jsonl"), None)

    @classmethod
    def check_tools(cls, names: list[str], wakeful_tools: Collection[str]) -> None:
        if rules := [quote(name) for name in names if "(" in name]:
            raise Invalid(f"Name whole tools. A rule like {rules[0]} is for its operator to set.")

    @classmethod
    def calling_session(cls, variables: Mapping[str, str], meta: Mapping[str, Any]) -> object:
        """Prefer the parent's session file, since the variable is stale after /clear or /resume."""
        match next(recorded_events(home() / f"sessions/{os.getppid()}.json", b"sessionId"), None):
            case {"sessionId": session} if "CLAUDE_CODE_SESSION_ID" in variables:
                return session
        return variables.get("CLAUDE_CODE_SESSION_ID")

    @classmethod
    def folder_of(cls, session: str) -> str | None:
        events = recorded_events(cls.record_of(session), b'"cwd"')
        return next((str(event["cwd"]) for event in events if "cwd" in event), None)

    @classmethod
    def recorded_totals(cls, session: str) -> Usage | None:
        totals = None
        for event in recorded_events(cls.record_of(session), b'"cost-state"'):
            match event:
                case {"type": "cost-state", "totalCostUSD": cost, "modelUsage": dict(by_model)}:
                    read = _sum_of(by_model, *RECORDED_INPUT_TOKENS)
                    totals = Usage.reported(cost, read, _sum_of(by_model, "outputTokens"))
        return totals

    async def start(self, brief: Brief, fork: bool) -> Finished:
        if brief.session and not fork and await self._is_open(brief):
            self.report.trouble = Trouble.SESSION_IS_OPEN
            return Finished(1, "", "")
        access, folder = self.access, self.folder_for(brief)
        command = take_flags(self.command, WIDENING_FLAGS)[0] if access.only_rules else self.command
        has_a_mode = any(word.startswith(PERMISSION_FLAGS) for word in command)
        asks_another = any(word.startswith("--permission-prompt") for word in command)
        # The token goes in a private file, because other users can read a command line, and not
        # every version of Claude Code expands a variable in a header.
        with tempfile.TemporaryDirectory() as private:
            config, settings = Path(private, "mcp.json"), Path(private, "settings.json")
            config.write_text(json.dumps(mcp_config(brief.url, brief.token)))
            if access.only_rules:
                settings.write_text(json.dumps(settings_that_allow_nothing(folder)))
            alone = ("--setting-sources", "", "--strict-mcp-config", "--settings", str(settings))
            arguments = [
                *command,
                *(alone if access.only_rules else ()),
                *UNATTENDED,
                *(() if has_a_mode else ("--permission-mode", "default")),
                *(() if asks_another else ("--permission-prompt-tool", "stdio")),
                *(() if brief.directory else ("--no-session-persistence",)),
                *(("--resume", brief.session) if brief.session else ()),
                *(("--fork-session",) if fork else ()),
                *(("--model", brief.model) if brief.model else ()),
                *("--mcp-config", str(config)),
                *("--disallowedTools", DISABLED_TOOLS, *self._denying_rules(folder)),
                *self._tool_flags(brief.allowed_tools),
                *(("--allowedTools", *self._allowing_rules(folder)) if access.rules else ()),
            ]
            finished = await self.converse(arguments, brief, partial(self._talk, brief))
        said = self.report.error + finished.errors + finished.output
        if not self.report.has_begun and UNKNOWN_SESSION.search(said):
            self.report.trouble = Trouble.SESSION_IS_GONE
        return finished

    async def _talk(self, brief: Brief, program: Program) -> None:
        program.send({"type": "user", "message": {"role": "user", "content": brief.as_prompt()}})
        while events := await self.next_events(program):
            for event in events:
                self.read(event)
                match event:
                    case {"type": "control_request", "request_id": id, "request": dict(request)}:
                        answer = await self._answer_to(request, self.folder_for(brief))
                        response = {"request_id": id} | answer
                        program.send({"type": "control_response", "response": response})
                    case {"type": "result"}:
                        program.stdin.close()

    async def _answer_to(self, request: Event, folder: Path) -> Event:
        """Answer a permission request, which Claude Code sends if none of its rules applies."""
        match request:
            case {"subtype": "can_use_tool", "tool_name": str(tool), "input": dict(arguments)}:
                self.decided.add(str(request.get("tool_use_id")))
                verdict = await self.decide(self._question_about(tool, arguments, folder))
            case _:
                return {"subtype": "error", "error": "Wakeful does not take this request."}
        if verdict == Verdict.ALLOWED:
            decision: Event = {"behavior": "allow", "updatedInput": arguments}
        else:
            decision = {"behavior": "deny", "message": REFUSAL, "interrupt": verdict == Verdict.ASK}
        return {"subtype": "success", "response": decision}

    def _question_about(self, tool: str, arguments: Event, folder: Path) -> Question:
        match tool, arguments:
            case "AskUserQuestion", {"questions": [*asked]} if all(type(q) is dict for q in asked):
                text = "\n\n".join(str(each.get("question")) for each in asked)
                options = asked[0].get("options") or [] if len(asked) == 1 else []
                labels = [str(o.get("label"))[:LONGEST_OPTION] for o in options[:MOST_OPTIONS]]
                return Question(text[:LONGEST_QUESTION], labels)
            case "Bash", {"command": command}:
                # Omit two arguments that the model varies each time and that don't change what
                # runs.
                call = {n: v for n, v in arguments.items() if n not in ("description", "timeout")}
                may_write = not self._only_reads(f"Bash({command})")
                return Question.about(tool, call, folder, arguments.get("description"), may_write)
        return Question.about(tool, arguments, folder, "", not self._only_reads(tool))

    def read(self, event: Event) -> None:
        report = self.report
        match event:
            case {"type": "assistant" | "user", "message": {"content": [*blocks]}}:
                for block in () if event.get("error") else blocks:
                    self._read_block(block, event["type"])
        match event:
            case {"type": "assistant"} if not event.get("error"):
                report.has_begun, report.error, report.trouble = True, "", None
            case {"rate_limit_info": {"status": "rejected", "resetsAt": int(at) | float(at)}}:
                with suppress(ValueError, OverflowError):
                    report.resets_at = datetime.fromtimestamp(at, UTC)
            case {"subtype": "api_retry"} if is_passing(event.get("error_status") or 503):
                report.error, report.trouble = "Its model could not be reached.", Trouble.PASSING
            case {"subtype": "init", "mcp_servers": list(servers)}:
                if any(map(_is_wakeful_failing, servers)):
                    report.notes.append("This run could not reach Wakeful's tools.")
            case {"type": "result"}:
                self._read_result(event)
        if event.get("type") != "result" or event.get("num_turns") != 0:
            report.session = str(event.get("session_id") or report.session)

    def _read_block(self, block: object, speaker: str) -> None:
        match block:
            case {"type": "text", "text": str(text)} if speaker == "assistant":
                self.report.reply = f"{self.report.reply or ''}\n\n{text}".strip()[-LARGEST_OUTPUT:]
            case {"type": "tool_use", "name": "Bash", "id": id, "input": {"command": command}}:
                self.commands.add(str(id))
                self.note_call("command", str(command))
            case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                path = arguments.get("file_path") if name in FILE_TOOLS else None
                rest = {n: v for n, v in arguments.items() if not (path and n == "file_path")}
                kind, title = ("file", f"{name} {path}") if path else ("tool", name)
                self.note_call(kind, title, arguments_in_lines(rest))
            case {"type": "tool_result", "tool_use_id": id, "content": str(output), **more}:
                is_shown = str(id) in self.commands or more.get("is_error")
                if (
                    is_shown
                    and not self.report.question
                    and "completed with no output" not in output
                ):
                    self.supervisor.step("output", output)

    def _read_result(self, result: Event) -> None:
        report = self.report
        report.totals = Usage.reported(result.get("total_cost_usd"))
        report.usage = replace(_tokens_in(result), cost_usd=self._cost_of_this_run(result))
        report.has_begun |= bool(report.usage.output_tokens)
        match result.get("permission_denials"):
            case [*denials] if not report.question:
                self._note_denials([each for each in denials if isinstance(each, dict)])
        report.error, report.trouble = "", None
        report.has_ended = True
        if not result.get("is_error"):
            report.reply = str(result.get("result") or "")
            return
        errors = result["errors"] if isinstance(result.get("errors"), list) else []
        report.error = str(
            result.get("result") or " ".join(map(str, errors)) or result.get("subtype")
        )
        if result.get("api_error") == "usage_limit_reached":
            report.trouble = Trouble.USAGE_LIMIT
        elif result.get("api_error") == "connection_failed" or is_passing(
            result.get("api_error_status")
        ):
            report.trouble = Trouble.PASSING

    def _note_denials(self, denials: list[Event]) -> None:
        """Note the calls that Claude Code has denied by itself, by a rule or by its mode."""
        unasked = [each for each in denials if str(each.get("tool_use_id")) not in self.decided]
        if rules := dict(list(dict(map(_denied, unasked)).items())[:MOST_DENIALS_SHOWN]):
            needed = listed(dict.fromkeys(rules.values()))
            self.note_denial(listed(rules), f"That needs {needed}, and no rule against it.")

    def _cost_of_this_run(self, result: Event) -> float | None:
        """Return this run's cost. The total would include terminal use since the last run."""
        if isinstance(by_model := result.get("model_usage_since_last_result"), dict):
            return Usage.reported(_sum_of(by_model, "costUSD")).cost_usd
        return self.report.totals.since(self.session_totals).cost_usd

    async def _is_open(self, brief: Brief) -> bool:
        """True if a terminal has the session open. Claude Code would write into it regardless."""
        program = without_flags(self.command, self.name)
        where = self.environment(brief), self.folder_for(brief)
        listing = await run_program([*program, "agents", "--json"], "", *where)
        return any(each.get("sessionId") == brief.session for each in events_in(listing.output))

    def _only_reads(self, rule: str) -> bool:
        return rule in self.wakeful_tools or bool(ONLY_READS.fullmatch(str(rule)))

    def _denying_rules(self, folder: Path) -> list[str]:
        hidden = self.access.hidden_from(folder)
        denied = [(tool, path) for tool in ("Read", "Edit") for path in hidden]
        denied += [("Edit", path) for path in self.access.left_alone]
        return [rule_about(tool, path) for tool, path in denied]

    def _allowing_rules(self, folder: Path) -> list[str]:
        """Return the wake-up's rules, with `Edit` and `Write` limited to the run's checkout.

        A bare `Edit` reaches any file but creates none. With a path, it also covers `Write`.
        """
        editing = rule_about("Edit", root_above(folder) or folder)
        return [editing if rule in ("Edit", "Write") else rule for rule in self.access.rules]

    def _tool_flags(self, allowed: list[str] | None) -> list[str]:
        if allowed is None:
            return ["--allowedTools", MCP_PREFIX]
        names = [f"{MCP_PREFIX}__{n}" if n in self.wakeful_tools else n for n in allowed]
        # --tools removes all other tools. --allowedTools pre-approves, so it gets only Wakeful's:
        # an agent can write this list, and must not approve a shell that its operator has not.
        built_in = [name for name in names if not name.startswith("mcp__")]
        ours = [name for name in names if name.startswith(f"{MCP_PREFIX}__")]
        flags = ["--tools", ",".join(built_in), "--strict-mcp-config"]
        return [*flags, "--allowedTools", ",".join(ours)] if ours else flags


def _sum_of(by_model: dict[str, Any], *names: str) -> float:
    parts = (each.get(n) for each in by_model.values() if isinstance(each, dict) for n in names)
    return sum(part for part in parts if isinstance(part, int | float))


def _is_wakeful_failing(server: Any) -> bool:
    facts = server if isinstance(server, dict) else {}
    return (facts.get("name"), facts.get("status")) == (SERVER_NAME, "failed")


def _tokens_in(result: Event) -> Usage:
    tokens = result["usage"] if isinstance(result.get("usage"), dict) else {}
    read = [tokens[name] for name in INPUT_TOKENS if isinstance(tokens.get(name), int)]
    return Usage.reported(None, sum(read) if read else None, tokens.get("output_tokens"))


def _denied(denial: Any) -> tuple[str, str]:
    """Describe a denied call, and suggest a rule that would allow it."""
    match denial:
        case {"tool_name": "Bash", "tool_input": {"command": str(command)}}:
            return as_code(command, 200), rule_for(command.strip())
        case {"tool_name": str(name)}:
            return as_code(name), as_code(name)
    return "a tool", "its name"
