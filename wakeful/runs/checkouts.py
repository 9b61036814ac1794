"""Where a program's run works: in the person's checkout if that is safe, or else in a worktree."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.db import Error

from wakeful.conversations.models import Execution, Worktree, WorktreeMode
from wakeful.db.threads import in_thread
from wakeful.git import Checkout, GitError, Uncommitted, digest_of, origin_in, root_above
from wakeful.markup import as_code
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.command import CommandRunner
from wakeful.runners.locks import alone_with, lock_if_free
from wakeful.runners.outcomes import A, Attempt, Failed, Lost, Outcome
from wakeful.runs import changes, worktrees
from wakeful.runs.programs import program_of
from wakeful.runs.sessions import Past
from wakeful.runs.state import Place


def kept_waiting(runs: Sequence[Execution], places: Mapping[str, Place]) -> list[Execution]:
    """Find the runs that may write, can have no worktree, and whose folder another run has."""
    waiting, taken = [], set()
    for run in runs:
        if not (directory := places[run.id].directory):
            continue
        root, program = root_above(Path(directory)), program_of(run)
        has_no_other = run.worktree == WorktreeMode.NEVER or not root
        if has_no_other and program and program.may_write(Path(directory), run.allowed_tools):
            lock = worktrees.lock_of(root or directory)
            if held := lock not in taken and lock_if_free(lock):
                held.close()
                taken.add(lock)
            else:
                waiting.append(run)
    return waiting


@dataclass
class Visit:
    """One attempt in a folder, from choosing where it works to noting what it has changed."""

    run: Execution
    program: CommandRunner
    past: Past

    locks: AsyncExitStack = field(default_factory=AsyncExitStack)
    may_write: bool = True
    theirs: Checkout | None = None
    worktree: Worktree | None = None
    why: str = ""
    """The reason for the worktree."""
    before: Uncommitted = field(default_factory=dict)
    record: dict[str, Any] | None = None
    """The run's `changes`, so far."""

    async def call(self, brief: Brief, on_cut_off: Callable[[Attempt], None]) -> Outcome:
        async with self.locks:
            try:
                await self._choose()
                brief = await in_thread(lambda: self._enter(brief))
            except (GitError, OSError) as error:
                return Failed(f"Its repository could not be made ready. {error}", is_final=True)
            except Error:
                return Lost("Its worktree could not be noted in the database.")
            try:
                outcome = await self.program.call(brief)
            except asyncio.CancelledError:
                so_far = await self.program.cut_off(brief)
                await in_thread(lambda: on_cut_off(self._leave(so_far)))
                raise
            return await in_thread(lambda: self._leave(outcome))

    @property
    def folder(self) -> Path:
        """The person's folder in which the run was asked for."""
        return Path(str(self.run.directory))

    @property
    def directory(self) -> Path:
        if not (self.worktree and self.theirs):
            return self.folder
        inside = Path(self.worktree.path, self.folder.relative_to(self.theirs.root))
        return inside if inside.is_dir() else Path(self.worktree.path)

    @property
    def checkout(self) -> Checkout | None:
        return worktrees.checkout_of(self.worktree) if self.worktree else self.theirs

    async def _choose(self) -> None:
        """Settle where the run works, and take the lock of that place."""
        run = self.run
        self.theirs = theirs = await asyncio.to_thread(Checkout.of, self.folder)
        self.may_write = self.program.may_write(self.folder, run.allowed_tools)
        if not theirs and run.worktree == WorktreeMode.ALWAYS:
            raise GitError("Its folder is not in git, so it can have no worktree.")
        if not theirs or run.worktree == WorktreeMode.NEVER:
            if self.may_write:
                await self._lock(theirs.root if theirs else self.folder)
            return
        if kept := await in_thread(lambda: worktrees.kept_for(run)):
            await self._lock(kept.path)
            if not await in_thread(lambda: worktrees.remove_if_unused(kept)):
                self.worktree, self.why = kept, "An earlier run has left work there."
                await in_thread(lambda: worktrees.catch_up(kept))
                return
        self.why = await asyncio.to_thread(self._objection, theirs)
        if self.why:
            self.worktree = new = await asyncio.to_thread(self._plan, theirs)
            await self._lock(new.path)
            await in_thread(lambda: worktrees.make(new))

    async def _lock(self, folder: Path | str) -> None:
        await self.locks.enter_async_context(alone_with(worktrees.lock_of(folder)))

    def _objection(self, theirs: Checkout) -> str:
        """Say why the run can't use the checkout. If a writer can, it now holds its lock."""
        run, origin = self.run, self.run.origin
        if run.worktree == WorktreeMode.ALWAYS:
            return "It always has a worktree."
        if not self.may_write:
            return ""
        if not (held := lock_if_free(worktrees.lock_of(theirs.root))):
            return "Another run had your checkout."
        with ExitStack() as lock:
            lock.enter_context(held)
            if operation := theirs.under_way():
                return f"A {operation} was under way in your checkout."
            if not (branch := theirs.branch()):
                return "Your checkout had a detached head."
            if origin and origin["commit"] and branch != origin["branch"]:
                return f"Your checkout was on {as_code(branch)}."
            # A person who replies has been told what the thread's last run left uncommitted, and
            # one who asks outside any thread knows all of it.
            known = {"", origin and origin["work"], run.wakeup_id or self.past.memory.get("work")}
            if (origin or run.wakeup_id) and digest_of(theirs.uncommitted()) not in known:
                return "Your checkout had newer work that was not committed."
            self.locks.enter_context(lock.pop_all())
        return ""

    def _plan(self, theirs: Checkout) -> Worktree:
        origin = self.run.origin
        if not (origin and origin["commit"]):
            origin = origin_in(self.folder, self.folder)
        branch, commit = origin["branch"], origin["commit"]
        tip = branch and theirs.commit_of(f"refs/heads/{branch}")
        if not (base := tip or (commit and theirs.commit_of(commit))):
            lack = "is deleted" if commit else "has no commit yet"
            raise GitError(f"{self.why} No worktree can start from its branch, which {lack}.")
        if branch and not tip:
            self.why = (
                f"Its branch {as_code(branch)} is deleted, so it started from the commit that it "
                "was set on. To have it follow another branch, set it again there."
            )
        return worktrees.plan(self.run, theirs, base, branch)

    def _enter(self, brief: Brief) -> Brief:
        """Note where the run works, and give the program and the brief what follows from that."""
        run, row, theirs, checkout = self.run, self.worktree, self.theirs, self.checkout
        if isinstance(self.program, CodingRunner):
            self.program.must_fork = self.past.must_fork(run, self.directory, bool(row))
        if not (theirs and checkout):
            return brief
        self.before = theirs.uncommitted()
        facts = changes.facts_for_agent(theirs, run.origin, self.before)
        self.record = {
            "branch": checkout.branch(),
            "worktree": row and row.path,
            "commits": [],
            "files": [],
            "base": checkout.commit_of("HEAD"),
            "why": self.why,
            "is_kept": True,
            "has_ended": False,
            "checkout": str(self.folder),
            "repository": str(theirs.repository),
        }
        if row:
            self.before = checkout.uncommitted()
            facts["worktree"] = {"path": row.path, "branch": self.record["branch"], "why": self.why}
            self.program.access = replace(
                self.program.access,
                left_alone=tuple({theirs.root, theirs.repository}),
                for_commits=worktrees.folders_for_commits(row),
            )
        if run.changes and run.changes["worktree"] == self.record["worktree"]:
            # What an earlier attempt did in the same place is this run's too. In the checkout,
            # what has happened since that attempt ended is the person's.
            if row or not run.changes["has_ended"]:
                self.before = {} if row else self.before
                self.record |= {name: run.changes[name] for name in ("base", "why")}
            if not row:
                self.record |= {name: run.changes[name] for name in ("commits", "files")}
        its_row = Execution.objects.filter(pk=run.pk, attempt=run.attempt)
        its_row.update(directory=str(self.directory), changes=self.record)
        return replace(brief, directory=str(self.directory), repository=facts)

    def _leave(self, attempt: A) -> A:
        """Add what the run has changed. Nothing that goes wrong here may lose its answer."""
        run, row, checkout = self.run, self.worktree, self.checkout
        memory = self.past.memory_after(run, attempt.session)
        memory |= {"origin": run.origin} if run.origin else {}
        memory |= {"directory": str(self.directory)} if attempt.session else {}
        notes, record = attempt.notes, self.record
        try:
            if checkout and record and self.may_write:
                made = changes.made_since(checkout, record["base"], self.before)
                record = changes.joined(record, made)
                if not row:
                    memory["work"] = digest_of(checkout.uncommitted())
            if checkout and record and row:
                if checkout.branch() not in (None, row.branch):  # Git lets only one place have it.
                    checkout.git("checkout", "--detach")
                with suppress(Error):
                    record = record | {"is_kept": not worktrees.remove_if_unused(row)}
        except GitError as error:
            notes += (f"What it changed is not known. {error}",)
        is_gone = record and not record["is_kept"]
        memory["resume_in"] = str(self.folder if is_gone else self.directory)
        record = record and record | {"has_ended": True}
        return replace(attempt, changes=record, memory=memory, notes=notes)
