"""Codex as a command agent."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wakeful.errors import quote
from wakeful.runners.brief import Brief
from wakeful.runners.command import CommandRunner
from wakeful.runners.outcomes import Failed, Outcome, Reply, Usage
from wakeful.runners.processes import Finished

UNATTENDED = ("exec", "--json", "--skip-git-repo-check", "--ephemeral")
NO_TOOL_LIST = "Codex has no way to limit a run to a list of tools."


class CodexRunner(CommandRunner):
    own_variables = ("OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_HOME")

    async def run(self, brief: Brief) -> Outcome:
        # Refused at creation, but the agent may have had another runner then.
        return await super().run(brief) if brief.allowed_tools is None else Failed(NO_TOOL_LIST)

    @contextmanager
    def arguments(self, brief: Brief) -> Iterator[list[str]]:
        server = {
            "url": f"{brief.url}/mcp",
            "bearer_token_env_var": "WAKEFUL_TOKEN",
            "default_tools_approval_mode": "approve",
        }
        settings = [f"mcp_servers.wakeful.{name}={json.dumps(v)}" for name, v in server.items()]
        yield [
            *self.command,
            *UNATTENDED,
            *(("-m", brief.model) if brief.model else ()),
            *(word for setting in settings for word in ("-c", setting)),
            "-",
        ]

    def outcome(self, finished: Finished) -> Outcome:
        reply, outcome = "", None
        for event in finished.events():
            outcome = _ending(event, reply) or outcome
            match event:
                case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                    reply = str(text)
        if finished.code and not isinstance(outcome, Failed):
            return super().outcome(finished)
        return outcome or Failed("It printed no result.")


def _ending(event: dict[str, Any], reply: str) -> Reply | Failed | None:
    """The last one counts: Codex also reports the errors that it gets over."""
    match event:
        case {"type": "turn.completed", "usage": dict(n)}:
            return Reply(reply, Usage.reported(None, n.get("input_tokens"), n.get("output_tokens")))
        case {"type": "turn.completed"}:
            return Reply(reply)
        case {"type": "turn.failed", "error": {"message": said}} | {
            "type": "error",
            "message": said,
        }:
            return Failed(f"Codex reported: {quote(said, 300)}")
    return None
