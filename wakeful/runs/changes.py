"""What has changed in a repository: since a wake-up was set, and during one of its runs."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from wakeful.conversations.posting import storable
from wakeful.git import Checkout, Origin, Uncommitted
from wakeful.markup import as_code
from wakeful.runs.steps import LONGEST_DIFF
from wakeful.words import counted, listed

MOST_TOLD, MOST_RECORDED, MOST_POSTED = 50, 200, 5
LARGEST_COUNTED = 1024 * 1024
"""A new file larger than this is treated as binary, and its lines are not counted."""


def facts_for_agent(theirs: Checkout, origin: Origin | None, files: Uncommitted) -> dict[str, Any]:
    """Describe the person's checkout, and what has happened since the wake-up was set."""
    facts: dict[str, Any] = {
        "checkout": {
            "path": str(theirs.root),
            "branch": theirs.branch(),
            "under_way": theirs.under_way(),
            "uncommitted_files": _first_of(list(files)),
        }
    }
    if origin and (commit := origin["commit"]):
        tip = theirs.commit_of(f"refs/heads/{origin['branch']}" if origin["branch"] else "HEAD")
        facts["set_on"] = {"branch": origin["branch"], "commit": commit, "is_deleted": not tip}
        if tip and theirs.commit_of(commit):
            names = theirs.git("diff-tree", "-r", "-z", "--name-only", commit, tip).split("\0")
            facts["since_then"] = {
                "commits": _commits(theirs, f"{commit}..{tip}", MOST_TOLD),
                "files": _first_of(names[:-1]),
            }
    return facts


def made_since(checkout: Checkout, base: str | None, before: Uncommitted) -> dict[str, Any]:
    """List a run's commits and changed files, without uncommitted files that it didn't touch."""
    after = checkout.uncommitted()
    start = base or _empty_tree(checkout)
    flags = "--numstat", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=dirty"
    rows = [each.split("\t", 2) for each in checkout.git("diff-index", *flags, start).split("\0")]
    lines = {path: (added, removed) for added, removed, path in rows[:-1]}
    new = [path for path, stamp in after.items() if stamp.startswith("??")]
    paths = sorted(p for p in {*lines, *new, *before} if after.get(p, "") != before.get(p))
    files = []
    for path in paths[:MOST_RECORDED]:
        if not (counts := lines.get(path)):
            content = _lines_of(checkout.root / path)
            counts = "-" if content is None else str(len(content)), "0"
        added, removed = (int(each) if each.isdigit() else None for each in counts)
        files.append({"path": storable(path), "added": added, "removed": removed})
    revisions = f"{base}..HEAD" if base else "HEAD"
    commits = _commits(checkout, revisions, MOST_RECORDED) if checkout.commit_of("HEAD") else []
    branch = checkout.branch()
    return {"branch": branch and storable(branch), "commits": commits, "files": files}


def diff_of(checkout: Checkout, base: str | None, files: list[dict[str, Any]]) -> str:
    """Return the diff of these files, including new ones, cut to fit in a step."""
    start, parts, room = base or _empty_tree(checkout), [], LONGEST_DIFF - 1000
    settings = "-c", f"core.bigFileThreshold={LARGEST_COUNTED}", "-c", "core.quotePath=false"
    for done, path in enumerate(each["path"] for each in files):
        flags = "--patch", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"
        part = checkout.git(*settings, "diff-index", *flags, start, "--", f":(literal){path}")
        if not part and (lines := _lines_of(checkout.root / path)):
            added = (f"+{line.decode(errors='replace')}\n" for line in lines)
            part = f"diff --git a/{path} b/{path}\nnew file\n{''.join(added)}"
        parts.append(part[:room])
        if (room := room - len(part)) < 0:
            parts.append(f"\n[The rest of this file and {len(files) - done - 1} more is left out.]")
            break
    return storable("".join(parts))


def joined(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Add the changes of a later attempt to those of the earlier ones."""
    files = {each["path"]: each for each in (*earlier["files"], *later["files"])}
    commits = [*later["commits"], *earlier["commits"]][:MOST_RECORDED]
    return earlier | later | {"commits": commits, "files": [*files.values()][:MOST_RECORDED]}


def in_words(changes: dict[str, Any] | None) -> str:
    """Describe what a run has changed, or return "" if it has changed nothing."""
    if not (changes and (changes["commits"] or changes["files"])):
        return ""
    parts = []
    for noun, key, items in (("commit", "subject", "commits"), ("file", "path", "files")):
        if names := [as_code(each[key], 80) for each in changes[items]]:
            at_least = "at least " if len(names) == MOST_RECORDED else ""
            shown = [*names[:MOST_POSTED], *(["more"] if names[MOST_POSTED:] else [])]
            parts.append(f"{at_least}{counted(len(names), noun)} ({listed(shown)})")
    branch = as_code(changes["branch"]) if changes["branch"] else "a detached head"
    if not changes["worktree"]:
        return f"It changed {listed(parts)} on {branch}, in your checkout."
    where = f"{branch}, in the worktree {as_code(changes['worktree'])}"
    return f"It changed {listed(parts)} on {where}. {changes['why']}"


def _commits(checkout: Checkout, revisions: str, most: int) -> list[dict[str, str]]:
    found = checkout.commits(revisions, most=most)
    return [each | {"subject": storable(each["subject"])} for each in found]


def _first_of(paths: list[str]) -> list[str]:
    more = [f"… and {len(paths) - MOST_TOLD} more"] if paths[MOST_TOLD:] else []
    return [*map(storable, paths[:MOST_TOLD]), *more]


def _empty_tree(checkout: Checkout) -> str:
    return checkout.git("hash-object", "-t", "tree", os.devnull).strip()


def _lines_of(file: Path) -> list[bytes] | None:
    """Return a file's lines, or None if it is binary, large or not a regular file."""
    with suppress(OSError):
        if file.is_file() and not file.is_symlink() and file.stat().st_size <= LARGEST_COUNTED:
            content = file.read_bytes()
            return None if b"\0" in content else content.splitlines()
    return None
