"""Handle what an ACP agent sends after its prompt: text, tool calls and permission requests."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any

from wakeful.markup import as_code
from wakeful.runners.acp.calls import CHANGING, ToolCall
from wakeful.runners.acp.offers import Gone, value_at
from wakeful.runners.acp.rules import Rules, is_harmless
from wakeful.runners.coding.base import CodingRunner, Event
from wakeful.runners.outcomes import LARGEST_OUTPUT, TooMuchOutput
from wakeful.runners.questions import Verdict

MOST_OPEN_CALLS = 100
DENIED = re.compile(r"rule which prevents you|denied by (\w+ )?policy", re.IGNORECASE)
CANCELLED = {"outcome": "cancelled"}


@dataclass
class Turn:
    runner: CodingRunner
    rules: Rules
    session: str
    how_to_trust: str
    """Advice for the operator of an agent that acts without asking."""
    is_known: bool

    words: bytearray = field(default_factory=bytearray)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    cost: object = None
    """The cost of the whole session, in USD."""

    def read(self, update: Event) -> None:
        """Handle one session update. Raises Gone or TooMuchOutput if the agent must be stopped."""
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.runner.report.has_begun = True
                self.words += text.encode(errors="replace")
                if len(self.words) > LARGEST_OUTPUT:
                    raise TooMuchOutput
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                call, status = self._call_in(update), update.get("status")
                call.update(update)
                if status != "pending" or "command" in call.arguments:
                    self._show(call, call)
                if status in ("completed", "failed"):
                    del self.calls[str(update.get("toolCallId"))]
                    self._end(call, has_failed=status == "failed")
            case {"cost": {"amount": cost, "currency": "USD"}}:
                self.cost = cost

    async def choose(self, fields: Event, options: list[Any]) -> Event:
        """Answer a request for permission. Never choose "always": Wakeful stores those itself."""
        known = self._call_in(fields)
        call = known.as_requested(fields)
        self._show(known, call)
        known.was_requested = True
        verdict = await self._verdict_on(call, known.was_allowed(call))
        known.allowed_as = call if verdict == Verdict.ALLOWED else None
        if verdict == Verdict.ASK:
            return CANCELLED
        wanted = "allow_once" if verdict == Verdict.ALLOWED else "reject_once"
        if chosen := next((each for each in options if value_at(each, "kind") == wanted), None):
            return {"outcome": "selected", "optionId": chosen.get("optionId")}
        if verdict == Verdict.ALLOWED:
            self._deny(call, "It offers no way to allow just one call.")
        return CANCELLED

    def end_message(self) -> None:
        if self.words:
            self.runner.report.reply = self.words.decode()
            self.words.clear()

    async def _verdict_on(self, call: ToolCall, was_allowed: bool) -> Verdict:
        if self.runner.report.question:
            return Verdict.ASK
        if self.rules.forbid(call):
            self._deny(call, "No run may reach there.")
            return Verdict.DENIED
        is_ours = call.wakeful_tool in self.runner.wakeful_tools
        if was_allowed or is_ours or await asyncio.to_thread(self.rules.allow, call):
            return Verdict.ALLOWED
        return await self.runner.decide(call.question())

    def _call_in(self, fields: Event) -> ToolCall:
        if len(self.calls) > MOST_OPEN_CALLS:
            del self.calls[next(iter(self.calls))]
        return self.calls.setdefault(str(fields.get("toolCallId")), ToolCall(self.rules.folder))

    def _show(self, call: ToolCall, described: ToolCall) -> None:
        if not call.is_shown:
            self.end_message()
            self.runner.note_call(*described.step)
        call.is_shown = True

    def _end(self, call: ToolCall, has_failed: bool) -> None:
        is_a_command = call.kind == "execute"
        if (has_failed or is_a_command) and not self.runner.report.question:
            self.runner.supervisor.step("output", call.text)
        if has_failed and DENIED.search(call.text):
            return self._deny(call, "A rule of its own forbids that.")
        if call.allowed_as or self.rules.access.unasked or self.runner.report.question:
            return None
        # A failed command may still have done harm, unless its program is known to ask first.
        has_run = not has_failed or (is_a_command and not (call.was_requested or self.is_known))
        needs_permission = call.kind in CHANGING or (is_a_command and not is_harmless(call.command))
        if has_run and (needs_permission or self.rules.forbid(call)):
            self.runner.report.notes.append(self.how_to_trust)
            raise Gone(f"It was not allowed {as_code(call.step[1], 200)}, so it was stopped.")
        return None

    def _deny(self, call: ToolCall, reason: str) -> None:
        report = self.runner.report
        report.was_denied = True
        report.notes[:] = [
            *report.notes[-9:],
            f"It was denied {as_code(call.step[1], 200)}. {reason}",
        ]


@dataclass
class Replay:
    """The tail of the transcript that an agent replays while it loads a session."""

    LONGEST = 200_000

    text: bytearray = field(default_factory=bytearray)

    def read(self, update: Event) -> None:
        speakers = {
            "user_message_chunk": "User",
            "agent_message_chunk": "I",
            "tool_call": "I called",
        }
        if speaker := speakers.get(str(update.get("sessionUpdate"))):
            said = value_at(update, "content", "text") or str(update.get("title"))[:200]
            self.text += f"\n\n{speaker}: {said}".encode(errors="replace")
            del self.text[: -self.LONGEST]

    def __str__(self) -> str:
        return f"(The session so far.){self.text.decode(errors='ignore')}"
