"""Decide which ACP tool calls need no approval: plain reads, and what a wake-up's `allow` covers.

ACP has no permission rules of its own, so these use Claude Code's syntax.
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

LONGEST_PLAIN_COMMAND = 4000
RULE = re.compile(r"(?i:edit|write|webfetch|network)|Bash(?:\((.+?)(:\*| \*)?\))?")
TOKEN = re.compile(
    r"""(?P<joint>&&|\|\||[;|])|(?P<gap> +|2>&1|2>/dev/null)"""
    r"""|(?P<word>(?:[\w@%+=:,./~^*?-]|'[^']*'|"[^"$`\\!]*")+)"""
)
"""The tokens of a plain command: no expansion, redirection or subshell that could hide another."""
READING = re.compile(
    r"(ls|cat|head|tail|wc|pwd|echo|grep(?!.* -(\w*R|-der))"
    r"|git (status|log|diff|show|blame|ls-files|rev-parse))( (?!.*--(ou|ext|files0)).*)?"
    r"|git branch( -[arv]+| --show-current)*",
    re.DOTALL,
)
DESCENDING = re.compile(r"grep.* -(\w*[rd]|-rec|-di).*|git diff.* --no-i.*", re.DOTALL)
"""Commands that read every file under a folder."""
NAMES_ITS_FOLDERS = re.compile(r"grep( -[rnilcovwsEFHhI]+)+( ('[^-'][^']*'|[^-' ][^ ']*)){2,}")
"""A search that surely has a path after its pattern, and so leaves the current folder alone."""
ENV_FILE = re.compile(r".*\.env(rc|\.(?!example|sample|template|[cm]?[jt]s$).*)?")
THOUGHT_HARMLESS = re.compile(
    r"(cd|grep|rg|find|sort|uniq|cut|tr|which|whoami|date|stat|file|du|df|tree|diff|printf|true"
    r"|basename|dirname|git grep)(?!.* -(delete|exec|ok|fprint|fls|-pre|o |-output))( .*)?"
    r"|git remote( -v)?",
    re.DOTALL,
)
"""Commands that agents run without asking, even in their strictest modes."""
SETTINGS = re.compile(r"\.(?!(github|gitignore|editorconfig)$).*|opencode\.jsonc?", re.IGNORECASE)
"""Files that `Edit` doesn't cover: settings of git or an agent can make any command run."""


@dataclass
class Rules:
    access: Access
    folder: Path

    def forbid(self, call: ToolCall) -> bool:
        """True if a file tool reaches into the data folder, or changes the person's checkout."""
        is_a_change = call.kind in CHANGING
        return call.kind != "execute" and any(self._is_barred(p, is_a_change) for p in call.paths)

    def allow(self, call: ToolCall) -> bool:
        words = {rule.lower() for rule in self.access.rules}
        if call.kind == "execute":
            return not call.other_arguments and self._allow_command(call.command, call.runs_in)
        if call.kind in CHANGING and call.paths and words & {"edit", "write"}:
            places = [self._within(path) for path in call.paths]
            return all(e and not any(map(SETTINGS.fullmatch, e.parts)) for e in places)
        if call.kind in ("read", "search") and call.paths:
            return self._may_read(call.paths) and not _hold_env_files(call.paths)
        return call.kind == "fetch" and bool(words & {"webfetch", "network"})

    @property
    def let_it_write(self) -> bool:
        return any(rule.lower() not in ("webfetch", "network") for rule in self.access.rules)

    def _allow_command(self, command: str, folder: Path) -> bool:
        if not (parts := _parts_of(command)):
            return "Bash" in self.access.rules
        folders = [folder]
        if parts[0][0] == "cd":  # `cd` may fail or not last, so check the rest in both folders.
            _, *names = parts.pop(0)
            if len(names) != 1 or re.search(r"^[-~]|[*?]", names[0]):
                return False
            folders.append(folder / names[0])
        # Git would take a folder with a HEAD file for a repository, and obey the config in it.
        above = (e for each in folders for e in (_real(each), *_real(each).parents))
        if any(self._within(each) and (each / "HEAD").is_file() for each in above):
            return False
        for words in parts:
            named = [path for e in folders for word in words[1:] for path in _paths_in(word, e)]
            line, paths = shlex.join(words), [*folders, *named]
            if any(self._is_barred(path, is_a_change=True) for path in paths):
                return False
            only_reads = READING.fullmatch(line) and self._may_read(paths)
            if only_reads and DESCENDING.fullmatch(line):
                only_reads = not _hold_env_files(
                    named if NAMES_ITS_FOLDERS.fullmatch(line) else paths
                )
            if not (only_reads or self._is_named(words)):
                return False
        return "Bash" in self.access.rules or all(map(self._within, folders[1:]))

    def _is_named(self, words: list[str]) -> bool:
        for found in filter(None, map(RULE.fullmatch, self.access.rules)):
            named = (_parts_of(found[1] or "") or [[]])[0]
            if found[0] == "Bash" or (
                named and (words[: len(named)] if found[2] else words) == named
            ):
                return True
        return False

    def _may_read(self, paths: list[Path]) -> bool:
        """True if all the paths are in the run's checkout, and none is `.env` or holds the home."""
        if any(".env" in path.name for path in paths):
            return False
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
    """True if a command that an agent ran without asking was read-only."""
    lines = [shlex.join(words) for words in _parts_of(command)]
    return bool(lines) and all(READING.fullmatch(e) or THOUGHT_HARMLESS.fullmatch(e) for e in lines)


def _hold_env_files(folders: list[Path]) -> bool:
    names = (name for each in set(folders) for _, _, files in os.walk(each) for name in files)
    return any(map(ENV_FILE.fullmatch, names))


def _parts_of(command: str) -> list[list[str]]:
    """Split a plain command into each program's words. Return [] if the command is not plain."""
    if len(command) > LONGEST_PLAIN_COMMAND:
        return []
    parts: list[list[str]] = [[]]
    at, command = 0, command.strip()
    while found := TOKEN.match(command, at):
        at = found.end()
        parts[-1] += shlex.split(found["word"] or "")
        parts += [[]] if found["joint"] else []
    return parts if at == len(command) and all(parts) else []


def _paths_in(word: str, folder: Path) -> list[Path]:
    """List every path that a shell or a program might take this word to mean."""
    # Assume the worst: some shells expand `.*` to `..`, and globbing folders can be very slow.
    if re.search(r"(^|/)\.[^/]*[*?]|[*?].*/", word):
        return [Path("/")]
    names = {word, word.partition("=")[2], word[2:] * word.startswith("-")}
    names |= {re.sub(r"^-\w+", "", word)}
    names = {os.path.expanduser(each) for each in names if each}  # noqa: PTH111
    matches = (found for each in names for found in glob.iglob(each, root_dir=folder))  # noqa: PTH207
    return [folder / each for each in (*names, *matches)]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(str(path).replace("\0", "")))
