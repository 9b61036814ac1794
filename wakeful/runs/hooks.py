"""The hooks round a call, and the markers (NO_REPLY, UNCHANGED, DONE) in an answer to a wake-up."""

import re
from dataclasses import replace

from wakeful.conversations.models import Execution
from wakeful.runners.outcomes import Outcome, Reply
from wakeful.runners.questions import Question

MARKER = re.compile(r"\W*_*(?:(?i:NO\\?_REPLY)|NO[ -]?REPLY)_*\W*")
"""Matches NO_REPLY, with any punctuation or markup round it. A form without the underscore must be
in capitals, since "No reply" and "noreply" may be findings.
"""
OTHERS_MARKER = re.compile(
    r"\W*(?i:HEARTBEAT\\?_OK|(?:ANNOUNCE|REPLY)\\?_SKIP|NO\\?_(?:REPLY|REPORT))\W*"
    r"|[\s*_`\"']*(?:SILENT|[\[<]+\s*(?i:silent)\s*/?[\]>]+)[\s*_`\"'.]*"
)
"""Matches other schedulers' markers, for imported prompts. Each must be the whole answer."""
IN_AN_OBJECT = re.compile(r"""(?i)\{\s*["'](?:action|reply)["']\s*:\s*["']([^"']*)["']\s*\}""")
UNCHANGED = re.compile(r"(?i)[\s*_`#>\[(\"'-]*UNCHANGED[\s*_`\])\"'.!]*")
DONE = re.compile(r"[\s*_`#>\[(\"'-]*DONE[\s*_`\])\"'.!]*")
"""DONE counts only in capitals, since agents end many an ordinary answer with "Done."."""
FENCE = re.compile(r"\s*(```|~~~)\w*\s*")
TAG = re.compile(r"</?(b|i|p|em|strong|code|reply|answer)>")
LONGEST_LINE = 100


class RunHooks:
    """Hooks that a kind of wake-up may override.

    They run outside any transaction, and reach the database only through `in_thread`.
    """

    async def before(self, run: Execution) -> None:
        """Run just before the agent is called, at each attempt."""

    async def after(self, run: Execution, reply: Reply) -> Outcome:
        """Return what is recorded and posted in place of this reply."""
        return without_markers(run, reply) if run.wakeup_id else reply

    async def before_asking(self, run: Execution, question: Question) -> Question:
        """Return what is put to people in place of this question."""
        return question


HOOKS: dict[str, RunHooks] = {}
"""The hooks of the kinds of wake-up that have their own."""
USUAL_HOOKS = RunHooks()


def hooks_of(run: Execution) -> RunHooks:
    return HOOKS.get(run.triggered_by, USUAL_HOOKS)


def without_markers(run: Execution, reply: Reply) -> Reply:
    text, is_done = findings_in(reply.text), reply.done
    if run.in_loop and (rest := without_done(text)) is not None:
        text, is_done = findings_in(rest), True
    is_meant = bool(reply.text.strip()) or not run.agent.runner_class.is_a_model
    return replace(reply, text=text, done=is_done, is_all_clear=is_meant and not text)


def says_unchanged(reply: str) -> bool:
    """Return whether the whole reply is UNCHANGED. Any other text may be a new finding."""
    return bool(UNCHANGED.fullmatch(_as_one_word(reply)))


def _as_one_word(reply: str) -> str:
    """Unwrap a short answer from its code fence, tags or JSON object. Return "" for a long one."""
    lines = [line for line in reply.strip().split("\n") if not FENCE.fullmatch(line)]
    text = TAG.sub("", " ".join(lines)).strip() if len(reply.strip()) <= LONGEST_LINE else ""
    found = IN_AN_OBJECT.fullmatch(text)
    return found[1] if found else text


def findings_in(reply: str) -> str:
    """Return the reply without NO_REPLY, which counts only alone on the first or last line."""
    if OTHERS_MARKER.fullmatch(_as_one_word(reply)):
        return ""
    lines = reply.strip().split("\n")
    if len(lines) > 2 and FENCE.fullmatch(lines[0]) and _is_marker(lines[1]):
        lines = lines[3:] if FENCE.fullmatch(lines[2]) else lines
    if len(lines) > 2 and FENCE.fullmatch(lines[-1]) and _is_marker(lines[-2]):
        lines = lines[:-3] if FENCE.fullmatch(lines[-3]) else lines
    for end in (0, -1):
        if lines and _is_marker(lines[end]):
            del lines[end]
    return "\n".join(lines).strip()


def without_done(reply: str) -> str | None:
    """Return the reply without a last line of DONE, or None if it has no such line."""
    lines = reply.strip().split("\n")
    is_fenced = len(lines) > 2 and FENCE.fullmatch(lines[-1]) and FENCE.fullmatch(lines[-3])
    last, rest = (lines[-2], lines[:-3]) if is_fenced else (lines[-1], lines[:-1])
    is_done = len(last) <= LONGEST_LINE and DONE.fullmatch(TAG.sub("", last))
    return "\n".join(rest).strip() if is_done else None


def _is_marker(line: str) -> bool:
    return len(line) <= LONGEST_LINE and bool(MARKER.fullmatch(TAG.sub("", line)))
