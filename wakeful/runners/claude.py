"""Claude Code as a command agent."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wakeful.errors import quote
from wakeful.runners.brief import Brief
from wakeful.runners.command import CommandRunner
from wakeful.runners.mcp_config import mcp_config
from wakeful.runners.outcomes import Failed, Outcome, Reply, Usage
from wakeful.runners.processes import Finished

UNATTENDED = ("-p", "--output-format", "json", "--permission-mode", "dontAsk")
INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(frozen=True)
class ClaudeRunner(CommandRunner):
    wakeful_tools: tuple[str, ...] = ()
    """Their bare names, which Claude Code spells with a prefix."""

    own_variables = (
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
        *("CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
    )

    @contextmanager
    def arguments(self, brief: Brief) -> Iterator[list[str]]:
        # A private file: other users can read a command line, and not every version of
        # Claude Code expands a variable in a header.
        with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
            json.dump(mcp_config(brief.url, brief.token), config)
            config.flush()
            yield [
                *self.command,
                *UNATTENDED,
                "--no-session-persistence",
                *(("--model", brief.model) if brief.model else ()),
                *("--mcp-config", config.name),
                *self._tool_flags(brief.allowed_tools),
            ]

    def outcome(self, finished: Finished) -> Outcome:
        results = [event for event in finished.events() if event.get("type") == "result"]
        if not results:
            return super().outcome(finished) if finished.code else Failed("It printed no result.")
        result = results[-1]
        tokens = result["usage"] if isinstance(result.get("usage"), dict) else {}
        read = [tokens[name] for name in INPUT_TOKENS if isinstance(tokens.get(name), int)]
        usage = Usage.reported(
            result.get("total_cost_usd"), sum(read) if read else None, tokens.get("output_tokens")
        )
        if result.get("is_error") or finished.code:
            said = result.get("result") or result.get("subtype")
            return Failed(f"Claude Code reported: {quote(said, 300)}", usage)
        return Reply(str(result.get("result") or ""), usage)

    def _tool_flags(self, allowed: list[str] | None) -> list[str]:
        if allowed is None:
            return ["--allowedTools", "mcp__wakeful"]
        names = [f"mcp__wakeful__{n}" if n in self.wakeful_tools else n for n in allowed]
        # --tools takes the others away. --allowedTools approves in advance, and an agent writes
        # this list itself: it must not approve a shell that its operator has not.
        built_in = [name for name in names if not name.startswith("mcp__")]
        ours = [name for name in names if name.startswith("mcp__wakeful__")]
        flags = ["--tools", ",".join(built_in), "--strict-mcp-config"]
        return [*flags, "--allowedTools", ",".join(ours)] if ours else flags
