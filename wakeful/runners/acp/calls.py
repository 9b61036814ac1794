"""A tool call as an agent describes it: its step, and the question that it raises."""

import difflib
import re
import shlex
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from wakeful.runners.acp.offers import objects_in, value_at
from wakeful.runners.coding.base import Event
from wakeful.runners.questions import Question, arguments_in_lines

CHANGING, LOOKING = ("edit", "delete", "move"), ("read", "search", "fetch", "think")
FOLDER_ARGUMENTS = ("workdir", "dir_path", "directory", "cwd")
WORDING = ("description", "timeout", "directories", "patterns")
"""A question leaves out the arguments that vary and don't change what is run."""
FIELDS = ("kind", "title", "name", "_meta", "rawInput", "content", "locations")
MOST_LINES_COMPARED = 2000
STATED_FOLDER = re.compile(r"\[in (.*?)\]")
"""This is how an agent that gives no arguments names a command's folder."""
WAKEFULS_TOOL = re.compile(
    r"(?:mcp_+)?wakeful[_./:]+(\w+)|(\w+) \(wakeful MCP Server\).*", re.DOTALL
)


@dataclass
class ToolCall:
    folder: Path
    fields: Event = field(default_factory=dict)
    is_shown: bool = False
    was_put: bool = False
    """Set once the agent has asked for it."""
    allowed_as: "ToolCall | None" = None
    """The request that was allowed."""

    def update(self, fields: Event) -> None:
        self.fields |= {name: fields[name] for name in FIELDS if fields.get(name) is not None}

    def as_requested(self, fields: Event) -> "ToolCall":
        """A request for permission may repeat only a part of the call, or describe it otherwise."""
        call = ToolCall(self.folder, dict(self.fields))
        call.update(fields)
        call.fields["rawInput"] = self.arguments | call.arguments
        call.fields["locations"] = [*self._all("locations"), *call._all("locations")]
        return (
            call
            if self.kind == "other"
            else ToolCall(self.folder, call.fields | {"kind": self.kind})
        )

    def was_allowed(self, request: "ToolCall") -> bool:
        """OpenCode asks twice for a call outside its folder: for the place, and for the deed."""
        if not (first := self.allowed_as):
            return False
        if request.kind == "execute":
            return first.question().digest == request.question().digest
        shown = (
            e.arguments.get(n) == v for e in (first, request) for n, v in self.arguments.items()
        )
        return bool(self.arguments) and all(shown) and {*request.paths} <= {*first.paths}

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind", "other"))

    @property
    def title(self) -> str:
        return str(self.fields.get("title") or self.kind)

    @property
    def name(self) -> str:
        """Few agents name the tool, and some give its arguments as the title."""
        named = self.fields.get("name") or value_at(self.fields, "_meta", "toolName")
        return str(named or self.title)

    @property
    def arguments(self) -> Event:
        given = self.fields.get("rawInput")
        return given if isinstance(given, dict) else {"input": given} if given else {}

    @property
    def text(self) -> str:
        """What it explains before it runs, or its output afterwards."""
        texts = (value_at(each, "content", "text") for each in self._all("content"))
        return "\n".join(each for each in texts if isinstance(each, str))

    @property
    def command(self) -> str:
        command = self.arguments.get("command") or self.title
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def runs_in(self) -> Path:
        stated = None if self.arguments else STATED_FOLDER.match(self.text)
        named = filter(None, [*map(self.arguments.get, FOLDER_ARGUMENTS), stated and stated[1]])
        return self.folder / str(next(named, "."))

    @property
    def other_arguments(self) -> Event:
        """Give the arguments that bear on what a command does, apart from its folder."""
        known = ("command", *WORDING, *FOLDER_ARGUMENTS)
        return {
            name: value for name, value in self.arguments.items() if value and name not in known
        }

    @property
    def paths(self) -> list[Path]:
        named = (each.get("path") for each in (*self._all("locations"), *self._all("content")))
        return [self.folder / path for path in dict.fromkeys(map(str, filter(None, named)))]

    @property
    def wakeful_tool(self) -> str | None:
        """A command's title is the model's own text, so it never counts as a tool's name."""
        found = self.kind not in (*CHANGING, "execute") and WAKEFULS_TOOL.fullmatch(self.name)
        return (found[1] or found[2]) if found else None

    @property
    def step(self) -> tuple[str, str, str]:
        if self.kind == "execute":
            return "command", self.command, ""
        detail = self._diff() or arguments_in_lines(self.arguments)
        if self.kind in (*CHANGING, "read") and self.paths:
            return "file", f"{self.kind.title()} {self.paths[0]}", detail
        return "tool", self.name, detail

    def question(self) -> Question:
        if self.kind == "execute":
            call: Event = {"command": self.command} | self.other_arguments
            call |= {} if self.runs_in == self.folder else {"cwd": str(self.runs_in)}
            return Question.about(
                "shell", call, self.folder, self.arguments.get("description"), True
            )
        call = {"diff": self._diff()}
        in_the_diff = {self.folder / str(each.get("path")) for each in self._all("content")}
        others = [str(path) for path in self.paths if path not in in_the_diff]
        if others or not call["diff"]:
            described = {"call": self.name, "with": self.arguments or self.text, "paths": others}
            call = {name: value for name, value in (described | call).items() if value}
        return Question.about(self.kind, call, self.folder, "", self.kind not in LOOKING)

    def _all(self, name: str) -> list[Event]:
        return objects_in(self.fields.get(name))

    def _diff(self) -> str:
        diffs = (each for each in self._all("content") if each.get("type") == "diff")
        return "\n".join(line for each in diffs for line in _lines_of(each, self.folder))


def _lines_of(diff: Event, folder: Path) -> list[str]:
    """Comparing takes the square of the lines, so a long change is shown as one replacement."""
    old, new = (str(diff.get(name) or "").split("\n") for name in ("oldText", "newText"))
    start = _lines_to_drop(old, new)
    end = _lines_to_drop(old[start:][::-1], new[start:][::-1])
    old, new = (each[start : len(each) - end] for each in (old, new))
    lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    if len(lines) <= MOST_LINES_COMPARED:
        hunks = [*difflib.unified_diff(old, new, lineterm="")][3:]
        lines = ["…" if line.startswith("@@") else line for line in hunks]
    return [f"+++ {folder / str(diff.get('path'))}, from line {start + 1}", *lines]


def _lines_to_drop(old: list[str], new: list[str]) -> int:
    """Count the lines that both begin with, less three that are shown as context."""
    return max(sum(takewhile(bool, map(str.__eq__, old, new))) - 3, 0)
