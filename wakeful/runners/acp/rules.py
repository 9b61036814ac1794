"""The calls that need no person: plain reading, and what a wake-up's `allow` covers.

The protocol has no rules of its own. These are spelt as Claude Code's are.
"""

import glob
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from wakeful.git import root_above
from wakeful.runners.acp.calls import CHANGING, ToolCall
from wakeful.runners.command import Access

RULE = re.compile(r"(?i:edit|write|webfetch|network)|Bash(?:\((.+?)(:\*| \*)?\))?")
TOKEN = re.compile(
    r"""(?P<joint>&&|\|\||[;|])|(?P<gap> +|2>&1|2>/dev/null)"""
    r"""|(?P<word>(?:[\w@%+=:,./~^*?-]|'[^']*'|"[^"$`\\!]*")+)"""
)
"""A command of only these has no expansion, redirection or subshell that could hide another."""
READING = re.compile(
    r"(ls|cat|grep|head|tail|wc|pwd|echo|cd|git (status|log|diff|show|blame|ls-files|rev-parse))"
    r"(?: (?!.*--(ou|ext)).*)?",
    re.DOTALL,
)
THOUGHT_HARMLESS = re.compile(
    r"(rg|find|sort|uniq|cut|tr|which|whoami|date|stat|file|du|df|tree|diff|printf|true|basename"
    r"|dirname|git (branch|remote|grep))( .*)?",
    re.DOTALL,
)
"""Agents run these unasked in their strictest modes, once they have checked the flags."""
SETTINGS = re.compile(r"\.(git|env.*|claude|codex|gemini|opencode|qwen)|opencode\.jsonc?", re.I)
"""Whoever writes to these can have any command run."""


@dataclass
class Rules:
    access: Access
    folder: Path

    def forbid(self, call: ToolCall) -> bool:
        """A command that names such a place is left to a person, who sees it whole."""
        is_a_change = call.kind in CHANGING
        return call.kind != "execute" and any(self._is_barred(p, is_a_change) for p in call.paths)

    def allow(self, call: ToolCall) -> bool:
        words = {rule.lower() for rule in self.access.rules}
        if call.kind == "execute":
            return not call.other_arguments and self._allow_command(call.command, call.runs_in)
        if call.kind in CHANGING and call.paths and words & {"edit", "write"}:
            places = [self._within(path) for path in call.paths]
            return all(e and not any(map(SETTINGS.fullmatch, e.parts)) for e in places)
        return call.kind == "fetch" and bool(words & {"webfetch", "network"})

    @property
    def let_it_write(self) -> bool:
        return any(rule.lower() not in ("webfetch", "network") for rule in self.access.rules)

    def _allow_command(self, command: str, folder: Path) -> bool:
        if not (parts := _parts_of(command)):
            return "Bash" in self.access.rules
        for words in parts:
            paths = [folder, *(path for word in words[1:] for path in _paths_in(word, folder))]
            line, is_inside = shlex.join(words), all(map(self._within, paths))
            if any(self._is_barred(path, is_a_change=True) for path in paths):
                return False
            if words[0] == "cd":
                if not (is_inside and len(words) == 2 and words[1] != "-" and "*" not in line):
                    return False
                folder /= words[1]
            elif not (self._is_named(words) or (READING.fullmatch(line) and self._sees_all(paths))):
                return False
        return True

    def _is_named(self, words: list[str]) -> bool:
        for found in filter(None, map(RULE.fullmatch, self.access.rules)):
            named = (_parts_of(found[1] or "") or [[]])[0]
            if found[0] == "Bash" or (
                named and (words[: len(named)] if found[2] else words) == named
            ):
                return True
        return False

    def _sees_all(self, paths: list[Path]) -> bool:
        """Whether these are in the run's own folder, with nothing hidden beneath them."""
        hidden = self.access.hidden_from(self.folder)
        is_above = (each.is_relative_to(_real(path)) for path in paths for each in hidden)
        return all(map(self._within, paths)) and not any(is_above)

    def _within(self, path: Path) -> Path | None:
        root, path = _real(root_above(self.folder) or self.folder), _real(path)
        return path.relative_to(root) if path.is_relative_to(root) else None

    def _is_barred(self, path: Path, is_a_change: bool) -> bool:
        barred = [*self.access.hidden_from(self.folder), *self.access.left_alone * is_a_change]
        return any(map(_real(path).is_relative_to, barred))


def is_harmless(command: str) -> bool:
    """Whether a command that an agent has run without asking only looked at things."""
    lines = [shlex.join(words) for words in _parts_of(command)]
    return bool(lines) and all(READING.fullmatch(e) or THOUGHT_HARMLESS.fullmatch(e) for e in lines)


def _parts_of(command: str) -> list[list[str]]:
    """Split a plain command into the words of each program. Any other has no parts."""
    parts: list[list[str]] = [[]]
    at, command = 0, command.strip()
    while found := TOKEN.match(command, at):
        at = found.end()
        parts[-1] += shlex.split(found["word"] or "")
        parts += [[]] if found["joint"] else []
    return parts if at == len(command) and all(parts) else []


def _paths_in(word: str, folder: Path) -> list[Path]:
    """Find all that a shell or a program might take this word to name."""
    if re.search(r"(^|/)\.[^/]*[*?]", word):  # Some shells let `.*` stand for `..`.
        return [Path("/")]
    names = {word, word.partition("=")[2], word[2:] * word.startswith("-")}
    names |= {re.sub(r"^-\w+", "", word)}
    names = {os.path.expanduser(each) for each in names if each}  # noqa: PTH111
    matches = (found for each in names for found in glob.iglob(each, root_dir=folder))  # noqa: PTH207
    return [folder / each for each in (*names, *matches)]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))
