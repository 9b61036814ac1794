"""Read a git checkout's state, without changing it or running any of its hooks."""

import hashlib
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from wakeful.errors import quote

SECONDS = 300
"""Making a worktree of a large repository takes minutes."""
HANDS_OFF = (
    *("--no-optional-locks", "-c", "core.fsmonitor=false"),
    *("-c", f"core.hooksPath={os.devnull}", "-c", "log.showSignature=false"),
)
UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
}
"""The files that git keeps during an unfinished operation, and the name of each operation."""

Uncommitted = dict[str, str]
"""Maps each changed or untracked path to a stamp that changes whenever the file does."""


class GitError(Exception):
    pass


class Origin(TypedDict):
    """The folder in which a wake-up was set, and its git state at that time."""

    folder: str
    """Relative to the conversation's folder if it is inside it, so that it survives a rename."""
    branch: str | None
    commit: str | None
    work: str
    """A digest of the uncommitted work."""


@dataclass(frozen=True)
class Checkout:
    """A repository's main folder, or one of its worktrees."""

    root: Path
    git_dir: Path
    common_dir: Path
    is_a_runs: bool = False
    """True for a run's worktree. Submodules are then skipped, as a run can write their config."""

    @classmethod
    def of(cls, folder: Path) -> "Checkout | None":
        """Find the checkout that a folder is in. Raises GitError if git can't read it."""
        root = root_above(folder)
        if not root:
            return None
        printed = _git(root, {}, "rev-parse", "--absolute-git-dir", "--git-common-dir")
        git_dir, common_dir = printed.splitlines()[:2]
        return cls(root, Path(git_dir).resolve(), (root / common_dir).resolve())

    @property
    def repository(self) -> Path:
        """The repository's main folder, which is the same for all of its worktrees."""
        if self.git_dir == self.common_dir:
            return self.root
        return self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir

    def git(self, *arguments: str) -> str:
        # Pass the paths explicitly, because a run can rewrite its worktree's `.git` file to make
        # git read a config that the run wrote.
        places = {"GIT_DIR": self.git_dir, "GIT_COMMON_DIR": self.common_dir}
        return _git(self.root, places | {"GIT_WORK_TREE": self.root}, *arguments)

    def commit_of(self, revision: str) -> str | None:
        with suppress(GitError):
            return self.git("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}").strip()
        return None

    def branch(self) -> str | None:
        """Return the branch that is checked out or being rebased, or None for a detached HEAD."""
        for name in ("rebase-merge/head-name", "rebase-apply/head-name"):
            with suppress(OSError):
                reference = os.fsdecode((self.git_dir / name).read_bytes()).strip()
                return reference.partition("refs/heads/")[2] or None
        return self.git("branch", "--show-current").strip() or None

    def under_way(self) -> str | None:
        return next(
            (word for name, word in UNDER_WAY.items() if (self.git_dir / name).exists()), None
        )

    def uncommitted(self) -> Uncommitted:
        submodules = f"--ignore-submodules={'dirty' if self.is_a_runs else 'none'}"
        flags = "--porcelain", "-z", "--no-renames", "--untracked-files=all", submodules
        files = {}
        for entry in filter(None, self.git("status", *flags).split("\0")):
            state, name = entry[:2], entry[3:]
            files[name] = state + _stamp_of(self.root / name)
            is_a_submodule = state != "??" and root_above(self.root / name) == self.root / name
            if is_a_submodule and not self.is_a_runs and (inner := Checkout.of(self.root / name)):
                files |= {f"{name}/{path}": stamp for path, stamp in inner.uncommitted().items()}
        return files

    def commits(self, *revisions: str, most: int) -> list[dict[str, str]]:
        """List the commits in a range, newest first."""
        printed = self.git("log", "-z", f"--max-count={most}", "--format=%H %s", *revisions, "--")
        commits = (each.partition(" ") for each in printed.split("\0") if each)
        return [{"id": id, "subject": subject[:200]} for id, _, subject in commits]


def repository_of(folder: Path) -> Path:
    """Return the main folder of the folder's repository, or the folder itself if it is in none."""
    with suppress(GitError):
        if checkout := Checkout.of(folder):
            return checkout.repository
    return root_above(folder) or folder


def origin_in(folder: Path, place: Path) -> Origin:
    """Record a folder and its current git state. `place` is the conversation's folder."""
    inside = str(folder.relative_to(place) if folder.is_relative_to(place) else folder)
    with suppress(GitError):  # The run will fail later, with git's own message.
        if checkout := Checkout.of(folder):
            branch, work = checkout.branch(), digest_of(checkout.uncommitted())
            return Origin(
                folder=inside, branch=branch, commit=checkout.commit_of("HEAD"), work=work
            )
    return Origin(folder=inside, branch=None, commit=None, work="")


def folder_at(place: Path, origin: Origin | None) -> Path:
    """Return the folder that a wake-up was set in, or else `place`, its conversation's folder."""
    folder = place / origin["folder"] if origin else place
    with suppress(OSError, RuntimeError):
        return folder if folder.is_dir() and folder.resolve() == folder else place
    return place


def digest_of(uncommitted: Uncommitted) -> str:
    return hashlib.sha256(ascii(uncommitted).encode()).hexdigest()[:16] if uncommitted else ""


def root_above(folder: Path) -> Path | None:
    """Find a checkout's root. A home folder with its dotfiles in git doesn't count as one."""
    with suppress(OSError):
        root = next((p for p in (folder, *folder.parents) if _is_git_entry(p / ".git")), None)
        return None if root == Path.home().resolve() else root
    return None


def _is_git_entry(entry: Path) -> bool:
    """True for a real `.git`. Codex's sandbox leaves empty ones in writable folders, like /tmp."""
    return (entry / "HEAD").exists() or (entry.is_file() and entry.stat().st_size > 0)


def _stamp_of(file: Path) -> str:
    with suppress(OSError):
        facts = file.lstat()
        return f"{facts.st_size} {facts.st_mtime_ns}"
    return ""


def _git(folder: Path, places: dict[str, Path], *arguments: str) -> str:
    inherited = {n: v for n, v in os.environ.items() if not n.startswith("GIT_") or "CONFIG" in n}
    try:
        done = subprocess.run(
            ["git", *HANDS_OFF, *arguments],
            cwd=folder,
            env=inherited | {name: str(path) for name, path in places.items()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
        )
    except OSError as error:
        raise GitError(f"git could not start: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"`git {arguments[0]}` took over {SECONDS} seconds.") from None
    if done.returncode:
        said = quote(done.stderr.decode(errors="replace").strip()[-300:], 300)
        raise GitError(f"`git {arguments[0]}` failed: {said}")
    return os.fsdecode(done.stdout)
