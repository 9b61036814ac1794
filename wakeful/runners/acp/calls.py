"""An ACP tool call, and how it is shown as a step or as a request for permission."""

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
"""Arguments that vary without changing what is run. A request for permission omits them."""
FIELDS = ("kind", "title", "name", "_meta", "rawInput", "content", "locations")
MOST_LINES_COMPARED = 2000
STATED_FOLDER = re.compile(r"\[in (.*?)\]")
"""Matches a command's folder in the call's text, for an agent that sends no arguments."""
WAKEFULS_TOOL = re.compile(
    r"(?:mcp_+)?wakeful[_./:]+(\w+)|(\w+) \(wakeful MCP Server\).*", re.DOTALL
)


@dataclass
class ToolCall:
    folder: Path
    fields: Event = field(default_factory=dict)
    is_shown: bool = False
    was_requested: bool = False
    """True once the agent has asked for permission to make this call."""
    allowed_as: "ToolCall | None" = None
    """The request for permission that was allowed, if any."""

    def update(self, fields: Event) -> None:
        self.fields |= {name: fields[name] for name in FIELDS if fields.get(name) is not None}

    def as_requested(self, fields: Event) -> "ToolCall":
        """Return a copy of the call, merged with a request for permission to make it.

        The request may repeat only a part of the call, or describe it differently.
        """
        call = ToolCall(self.folder, dict(self.fields))
        call.update(fields)
        call.fields["rawInput"] = self.arguments | call.arguments
        call.fields["locations"] = [*self._all("locations"), *call._all("locations")]
        if self.kind != "other":
            call.fields["kind"] = self.kind
        return call

    def was_allowed(self, request: "ToolCall") -> bool:
        """True if this request repeats one that was already allowed for the call.

        OpenCode asks twice for a call outside its folder: for the path, and then for the action.
        """
        first = self.allowed_as
        if not first:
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
        """The tool's name, or else the title. Few agents send a name; some put arguments here."""
        named = self.fields.get("name") or value_at(self.fields, "_meta", "toolName")
        return str(named or self.title)

    @property
    def arguments(self) -> Event:
        given = self.fields.get("rawInput")
        return given if isinstance(given, dict) else {"input": given} if given else {}

    @property
    def text(self) -> str:
        """The call's text: an explanation before it runs, or its output afterwards."""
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
        """The arguments that affect a command, other than the command line and its folder."""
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
        """The name of the Wakeful tool that is called, or None.

        A command or an edit never counts, because the model writes its title and could forge one.
        """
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
    """Format a diff. Comparing is quadratic, so a long change is shown as one replacement."""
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
    """Count the leading lines that both lists share, less three that are shown as context."""
    return max(sum(takewhile(bool, map(str.__eq__, old, new))) - 3, 0)
