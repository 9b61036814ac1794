"""A tool call as an agent describes it: its step, and the question that it raises."""

import difflib
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from wakeful.runners.acp.offers import objects_in, value_at
from wakeful.runners.coding.base import Event
from wakeful.runners.questions import Question, arguments_in_lines

CHANGING, LOOKING = ("edit", "delete", "move"), ("read", "search", "fetch", "think")
FOLDER_ARGUMENTS = ("workdir", "dir_path", "directory", "cwd")
WORDING = ("description", "timeout", "directories", "patterns")
"""A model words these anew each time, or the agent adds them. They don't change what is run."""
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
    allowed_as: object = None
    """Its arguments when it was allowed. An agent may ask twice for one call."""

    def update(self, fields: Event) -> None:
        self.fields |= {name: value for name, value in fields.items() if value is not None}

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
        """Those of a command that bear on what it does, apart from its folder."""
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
            call = {"command": self.command} | self.other_arguments
            call |= {} if self.runs_in == self.folder else {"cwd": str(self.runs_in)}
            return Question.about(
                "shell", call, self.folder, self.arguments.get("description"), True
            )
        if diff := self._diff():
            return Question.about(self.kind, {"diff": diff}, self.folder, "", may_write=True)
        call = {"call": self.name, "with": self.arguments or self.text}
        return Question.about(self.kind, call, self.folder, "", self.kind not in LOOKING)

    def _all(self, name: str) -> list[Event]:
        return objects_in(self.fields.get(name))

    def _diff(self) -> str:
        lines: list[str] = []
        for each in self._all("content"):
            if each.get("type") == "diff":
                old, new = (str(each.get(n) or "").split("\n") for n in ("oldText", "newText"))
                path = str(self.folder / str(each.get("path")))
                lines += [*difflib.unified_diff(old, new, path, path, lineterm="")] or [
                    f"+++ {path}"
                ]
        return "\n".join(lines)
