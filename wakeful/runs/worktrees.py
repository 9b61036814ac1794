"""Creating worktrees for runs, and removing those that have no work in them."""

import hashlib
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db.models import Q, QuerySet

from wakeful.auth.callers import Caller
from wakeful.conversations.models import Execution, Worktree
from wakeful.conversations.models.execution import ExecutionQuerySet
from wakeful.db import clock
from wakeful.git import Checkout, GitError
from wakeful.runners.locks import lock_if_free

BRANCHES = "wakeful"


def lock_of(folder: Path | str) -> Path:
    """Return the file that a run locks while it may write in this checkout or worktree."""
    name = hashlib.sha256(str(folder).encode(errors="replace")).hexdigest()[:32]
    return settings.WAKEFUL_HOME / "locks" / name


def path_of(run: Execution) -> str | None:
    return run.changes["worktree"] if run.changes else None


def worktrees_seen_by(caller: Caller) -> QuerySet[Worktree]:
    mine = Q(conversation__in=caller.conversations().order_by().values("pk"))
    return Worktree.objects.filter(Q() if caller.is_operator else mine)


def others_asking(run: Execution) -> ExecutionQuerySet:
    """Find the other queued runs that have asked a question, whose files this run must not touch.

    A chat run ignores those in its own thread, since the person is talking about those very files.
    """
    asking = Execution.objects.queued().filter(questions__isnull=False).exclude(pk=run.pk)
    return (
        asking.exclude(thread_id=run.thread_id) if run.thread_id and not run.wakeup_id else asking
    )


def kept_for(run: Execution) -> Worktree | None:
    """Find the worktree to reuse: the run's own, or else its thread's or its loop's."""
    if own := run.questions and Worktree.objects.filter(path=path_of(run)).first():
        return own
    is_its_own = Q(thread_id=run.thread_id) & (Q() if run.thread_id else Q(wakeup_id=run.wakeup_id))
    is_its_own |= Q(wakeup_id=run.wakeup_id) if run.in_loop else Q()
    theirs = Worktree.objects.filter(conversation=run.conversation_id, agent=run.agent_id)
    if run.origin and run.origin["branch"]:  # One session may set wake-ups on several branches.
        theirs = theirs.filter(base_branch=run.origin["branch"])
    rows, asking = theirs.filter(is_its_own), others_asking(run)
    return next((e for e in rows if not asking.filter(changes__worktree=e.path).exists()), None)


def plan(run: Execution, checkout: Checkout, base: str, base_branch: str | None) -> Worktree:
    """Choose the folder and the branch of a new worktree, without making either."""
    name = f"{_plain(run.wakeup_name or run.wakeup_id or run.agent.name)}-{secrets.token_hex(3)}"
    path = settings.WAKEFUL_WORKTREES / f"{_plain(checkout.repository.name)}-{name}"
    if any(path.is_relative_to(p) for p in (checkout.repository, settings.WAKEFUL_HOME.resolve())):
        raise GitError("WAKEFUL_WORKTREES must be outside the repository and the data folder.")
    is_taken = checkout.commit_of(f"refs/heads/{BRANCHES}")  # A branch can't also be a folder.
    return Worktree(
        path=str(path),
        repository=str(checkout.repository),
        git_dir=str(checkout.common_dir / "worktrees" / path.name),
        branch=f"{BRANCHES}{'-runs' if is_taken else ''}/{name}",
        base=base,
        base_branch=base_branch,
        conversation_id=run.conversation_id,
        agent_id=run.agent_id,
        thread_id=run.thread_id,
        wakeup_id=run.wakeup_id,
        created_at=clock.now(),
    )


def make(row: Worktree) -> None:
    """Create the worktree. The row is saved first, so that a crash can't leave an orphan."""
    row.save()
    settings.WAKEFUL_WORKTREES.mkdir(mode=0o700, parents=True, exist_ok=True)
    _main_of(row).git("worktree", "add", "--no-track", "-b", row.branch, row.path, row.base)
    row.is_made = True
    row.save(update_fields=["is_made"])


def checkout_of(row: Worktree) -> Checkout:
    git_dir = Path(row.git_dir)
    return Checkout(Path(row.path), git_dir, git_dir.parents[1], is_a_runs=True)


def folders_for_commits(row: Worktree) -> tuple[Path, ...]:
    """Return the folders that a sandbox must let git write to, without the person's branches."""
    common, branches = checkout_of(row).common_dir, Path("refs/heads", row.branch).parent
    shared = ("objects", branches, "logs" / branches)
    folders = (Path(row.path), Path(row.git_dir), *(common / each for each in shared))
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)  # Git removes the folders of packed branches.
    return folders


def has_work(row: Worktree) -> bool:
    """Return whether the worktree has changed, new or ignored files, or unmerged commits."""
    if not (row.is_made and Path(row.path).exists()):
        return False
    own = checkout_of(row)
    with suppress(GitError):  # If git can't read the worktree, assume that it has work.
        files = own.git("status", "--porcelain", "--ignored", "--untracked-files=normal")
        # Git refuses to remove such a worktree.
        has_submodules = (own.git_dir / "modules").exists()
        return bool(files or has_submodules or _has_commits(row))
    return True


def catch_up(row: Worktree) -> None:
    """Move a worktree that is kept only for its ignored files to the tip of its base branch."""
    own = checkout_of(row)
    with suppress(GitError):
        if (tip := _tip_of_base(row)) and not (_has_commits(row) or own.uncommitted()):
            own.git("merge", "--ff-only", "--no-overwrite-ignore", tip)
            row.base = tip
            row.save(update_fields=["base"])


def remove_if_unused(row: Worktree, by: Execution | None = None) -> bool:
    """Remove a worktree and its branch, unless it has work or a run other than `by` needs it.

    The caller must hold the worktree's lock. Return whether it was removed.
    """
    there = Execution.objects.filter(changes__worktree=row.path).exclude(pk=by and by.pk)
    is_awaited = there.queued().filter(questions__isnull=False).exists()
    if is_awaited or there.running().exists() or has_work(row):
        return False
    main, is_there = _main_of(row), Path(row.path).exists()
    if not row.is_made:
        shutil.rmtree(row.path, ignore_errors=True)
    with suppress(GitError):
        main.git("worktree", "remove", *(() if row.is_made else ("--force", "--force")), row.path)
    if Path(row.path).exists():
        return False
    if is_there or not row.is_made:  # If a person has removed the folder, the branch is theirs.
        with suppress(GitError):
            main.git("branch", "-D", row.branch)
    Worktree.objects.filter(pk=row.pk).delete()
    return True


def tidy() -> int:
    """Remove the worktrees whose work has been merged, and those that a crash has left empty."""
    removed = 0
    for row in Worktree.objects.all():
        if held := lock_if_free(lock_of(row.path)):
            with held:
                removed += any(map(remove_if_unused, Worktree.objects.filter(pk=row.pk)))
    return removed


def follow_move(old: Path, new: Path) -> None:
    for row in Worktree.objects.filter(repository=str(old)):
        if Path(row.git_dir).is_relative_to(old):
            row.git_dir = str(new / Path(row.git_dir).relative_to(old))
        row.repository = str(new)
        row.save()
        with suppress(GitError):
            _main_of(row).git("worktree", "repair", row.path)


def _has_commits(row: Worktree) -> bool:
    """Return whether the worktree has unmerged commits, or a git operation under way.

    Merged means into the base branch or, once that is deleted, into the person's current branch.
    """
    own, current = checkout_of(row), _main_of(row).branch()
    merged = _tip_of_base(row) or (current != row.branch and f"refs/heads/{current}") or row.base
    tips = "--ignore-missing", "HEAD", f"refs/heads/{row.branch}"
    return bool(own.under_way() or own.commits(*tips, "--not", row.base, merged, most=1))


def _tip_of_base(row: Worktree) -> str | None:
    return row.base_branch and _main_of(row).commit_of(f"refs/heads/{row.base_branch}")


def _main_of(row: Worktree) -> Checkout:
    common = checkout_of(row).common_dir
    return Checkout(Path(row.repository), common, common)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "run"
