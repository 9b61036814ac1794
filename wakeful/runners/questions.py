"""A run's questions and permission requests, and the supervisor that decides on them."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Any

from wakeful.git import root_above
from wakeful.masking import without_passwords, without_plain_passwords, without_secrets
from wakeful.words import sentences

ONCE, ALWAYS, NO = "once", "always", "no"
LONGEST_QUESTION, LONGEST_OPTION, MOST_OPTIONS = 4000, 200, 10
LARGEST_CALL = 200_000
"""In characters. A larger tool call is denied, since nobody would read all of it."""
ALWAYS_RULE = re.compile(r"Always\(.* ([0-9a-f]{32})\)")
"""Matches the entry in a wake-up's `allow` that permits one exact call, by its digest."""
BODIES = {"command": "", "diff": "", "old_string": "-", "new_string": "+", "content": "+"}
"""The arguments that are shown as lines of text, each with the prefix for its lines."""


def new_question_id() -> str:
    return f"qst_{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Question:
    """A question for a person, or a request for permission if `tool` is set."""

    text: str
    """The question, or for a permission the reason that the agent gave."""
    options: list[str] = field(default_factory=list)
    id: str = field(default_factory=new_question_id)

    tool: str | None = None
    input: dict[str, Any] | None = None
    folder: str = ""
    digest: str = ""
    """Identifies the exact call. It is computed before secrets are masked."""
    may_write: bool = False
    warning: str = ""

    asked_at: str | None = None
    """None until the attempt that asks the question has ended."""
    allow: str | None = None
    answer: str | None = None
    by: str | None = None
    by_operator: bool = False
    is_used: bool = False
    """Set to True just before the allowed call is made."""

    @classmethod
    def about(
        cls, tool: str, input: dict[str, Any], folder: Path, reason: object, may_write: bool
    ) -> "Question":
        """Build a request for permission to make a tool call.

        The digest omits the checkout's path, so it matches in any worktree of the repository.
        """
        root, whole = str(root_above(folder) or folder), json.dumps([tool, input], sort_keys=True)
        parts = re.split(re.escape(json.dumps(root)[1:-1]) + r"(?![\w.-])", whole)
        digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
        text = " ".join(str(reason or "").split())[:500]
        call: dict[str, Any] = {"tool": tool[:200], "input": input, "may_write": may_write}
        return cls(text, folder=str(folder), digest=digest, **call)

    @property
    def kind(self) -> str:
        return "permission" if self.tool else "question"

    @property
    def in_words(self) -> str:
        if not self.tool:
            return sentences(self.warning, self.text)
        reason = self.text and f"It says: {self.text}"
        return sentences(f"May it use {self.tool} in {self.folder}?", self.warning, reason)

    @property
    def detail(self) -> str:
        """The call's arguments in full, with the exact command or diff."""
        return arguments_in_lines(self.input or {})

    @property
    def summary(self) -> str:
        arguments = self.input or {}
        subject = arguments.get("command") or arguments.get("file_path") or self.detail
        return " ".join(f"{self.tool} {subject}"[:500].split()) if self.tool else self.text

    @property
    def is_allowed(self) -> bool:
        return self.allow in (ONCE, ALWAYS)

    @property
    def always_rule(self) -> str:
        start = re.sub(r"[^\w ./:=@+&|;<>-]", "?", self.summary[:60])
        return f"Always({start} {self.digest})"

    def again(self, warning: str) -> "Question":
        unanswered: dict[str, Any] = dict.fromkeys(["asked_at", "allow", "answer", "by"])
        return replace(self, id=new_question_id(), warning=warning, by_operator=False, **unanswered)

    def masked(self, hidden: Mapping[str, str]) -> "Question":
        """Mask secrets, and escape the characters that could hide or reorder text."""

        def in_text(text: str) -> str:
            return escaped(without_passwords(without_secrets(text, hidden, may_be_cut=True)))

        def in_call(text: str) -> str:
            return escaped(without_plain_passwords(without_secrets(text, hidden)))

        return replace(
            self,
            text=in_text(self.text),
            options=list(map(in_text, self.options)),
            tool=self.tool and in_text(self.tool),
            folder=escaped(self.folder),
            input=_with_strings(in_call, self.input),
        )


class Verdict(Enum):
    ALLOWED = auto()
    REFUSED = auto()
    """A person said no to this call, or did not answer in time."""
    DENIED = auto()
    """Nobody can be asked."""
    ASK = auto()


class Supervisor:
    """Records a run's steps and decides on its tool calls. This default drops and denies all."""

    def step(self, kind: str, title: str, detail: str = "") -> None:
        pass

    async def decide(self, question: Question) -> Verdict:
        return Verdict.DENIED


def arguments_in_lines(arguments: Mapping[str, Any]) -> str:
    """Format all of a call's arguments: short ones by name, and then its command or its diff."""
    bodies = {name: text for name in BODIES if isinstance(text := arguments.get(name), str)}
    lines = [
        f"{name}: {json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
        if name not in bodies
    ]
    lines += [BODIES[name] + line for name, text in bodies.items() for line in text.split("\n")]
    return "\n".join(lines)


def escaped(text: str) -> str:
    def spelt(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else ascii(found[0])[1:-1]

    return re.sub(r"[^\n\t -~]", spelt, text)


def _with_strings(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {change(name): _with_strings(change, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_strings(change, each) for each in value]
    return change(value) if isinstance(value, str) else value
