"""Where a program's run works: in the person's checkout if that is safe, or else in a worktree."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from django.db import Error

from wakeful.conversations.models import Execution, Worktree, WorktreeMode
from wakeful.db.connections import in_thread
from wakeful.git import Checkout, GitError, Uncommitted, digest_of, origin_in, root_above
from wakeful.markup import as_code
from wakeful.runners.brief import Brief
from wakeful.runners.coding.base import CodingRunner
from wakeful.runners.command import CommandRunner
from wakeful.runners.locks import alone_with, lock_if_free
from wakeful.runners.outcomes import A, Asked, Attempt, Failed, Lost, Moved, Outcome, Reply
from wakeful.runners.questions import Question
from wakeful.runs import changes, worktrees
from wakeful.runs.programs import program_of
from wakeful.runs.questions import is_pending
from wakeful.runs.sessions import Past
from wakeful.runs.state import Place

CHANGED = "Your checkout has changed since it asked."


def kept_waiting(runs: Sequence[Execution], places: Mapping[str, Place]) -> list[Execution]:
    """Find the runs that must wait, because another run has the only folder they can work in."""
    waiting, taken = [], set()
    for run in runs:
        directory = places[run.id].directory
        program = program_of(run) if directory else None
        if not (directory and program):
            continue
        root, folder = root_above(Path(directory)), None
        if root and run.worktree != WorktreeMode.NEVER:
            kept = worktrees.kept_for(run)
            folder = kept.path if kept else None
        elif _may_write(run, program, Path(directory)):
            folder = str(root or directory)
        if folder:
            held = None if folder in taken else lock_if_free(worktrees.lock_of(folder))
            if held:
                held.close()
                taken.add(folder)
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
    """The value for the run's `changes` column, so far."""
    asks_again: Question | None = None
    diff: str = ""
    notes: tuple[str, ...] = ()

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
                outcome = await self._call(brief)
            except asyncio.CancelledError:
                so_far = await self.program.cut_off(brief)
                await in_thread(lambda: on_cut_off(self._leave(so_far)))
                raise
            else:
                return await in_thread(lambda: self._leave(outcome))
            finally:
                if self.diff:
                    self.program.supervisor.step("diff", "What it has changed", self.diff)

    async def _call(self, brief: Brief) -> Outcome:
        """Call the program, unless a question must be asked again first.

        If a read-only run asks to write and the checkout is not safe for that, the run is moved
        first. The person is then asked about the folder in which the call will really be made.
        """
        if self.asks_again:
            return Asked(self.asks_again)
        outcome, theirs = await self.program.call(brief), self.theirs
        is_free_to_move = not (self.worktree or self.run.worktree == WorktreeMode.NEVER)
        wants_to_write = isinstance(outcome, Asked) and outcome.question.may_write
        if theirs and is_free_to_move and wants_to_write and not self.may_write:
            with suppress(GitError, Error):
                if await self._objection(theirs):
                    return Moved(**{e.name: getattr(outcome, e.name) for e in fields(Attempt)})
        return outcome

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
        """Choose the checkout or a worktree for the run, and lock it if need be."""
        run = self.run
        self.theirs = theirs = await asyncio.to_thread(Checkout.of, self.folder)
        self.may_write = _may_write(run, self.program, self.folder)
        if not theirs and run.worktree == WorktreeMode.ALWAYS:
            raise GitError("Its folder is not in git, so it can have no worktree.")
        has_no_other = not theirs or run.worktree == WorktreeMode.NEVER
        left_as = run.questions and run.changes and run.changes.get("left_as")
        if has_no_other or left_as:
            if not self.may_write:
                return
            await self._lock(theirs.root if theirs else self.folder)
            is_theirs = theirs and left_as and await asyncio.to_thread(self._is_changed, theirs)
            if not is_theirs or self.asks_again or has_no_other:
                return
            self.why = CHANGED
            await self.locks.aclose()
        elif kept := await in_thread(lambda: worktrees.kept_for(run)):
            await self._lock(kept.path)
            if run.questions and kept.path == worktrees.path_of(run) and Path(kept.path).exists():
                self.worktree = kept
                return
            if not await in_thread(lambda: worktrees.remove_if_unused(kept, run)):
                self.worktree, self.why = kept, "An earlier run has left work there."
                await in_thread(lambda: worktrees.catch_up(kept))
                return
        assert theirs
        if run.worktree == WorktreeMode.ALWAYS:
            self.why = "It always has a worktree."
        elif self.may_write and not self.why:
            self.why = await self._objection(theirs)
        if self.why:
            self.worktree = new = await asyncio.to_thread(self._plan, theirs)
            await self._lock(new.path)
            await in_thread(lambda: worktrees.make(new))

    def _is_changed(self, theirs: Checkout) -> bool:
        """Return whether the person changed the checkout while the run waited there for an answer.

        If so, `asks_again` is set for a call that they allowed, and for any question of a run that
        can't have a worktree. After that warning only a change of branch counts, since they may
        still be working there.
        """
        last, then, now = self.run.asked[-1], self.run.changes["left_as"], _state_of(theirs)
        if not (last.is_allowed or self.run.worktree == WorktreeMode.NEVER):
            return then != now or bool(last.warning)
        if then == now or (last.warning and then["branch"] == now["branch"]):
            return False
        if not last.by:
            raise GitError(f"{CHANGED} Nobody answered, so it has written no more there.")
        if not last.is_used:
            branch = as_code(now["branch"]) if now["branch"] else "a detached head"
            warning = f"{CHANGED} It is on {branch}, and nothing has been written there since."
            self.asks_again = last.again(warning)
        return True

    async def _lock(self, folder: Path | str) -> None:
        await self.locks.enter_async_context(alone_with(worktrees.lock_of(folder)))

    async def _objection(self, theirs: Checkout) -> str:
        """Return why the run can't write in the checkout. If it can, lock it and return ""."""
        awaiting = worktrees.others_asking(self.run).filter(changes__holds=str(theirs.root))
        if await in_thread(awaiting.exists):
            return "Another run waited in your checkout for an answer."
        return await asyncio.to_thread(self._lock_if_safe, theirs)

    def _lock_if_safe(self, theirs: Checkout) -> str:
        run, origin = self.run, self.run.origin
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
            # A person who replies in a thread was told what its last run left uncommitted. A person
            # who asks outside any thread knows all the uncommitted work.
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
        """Save where the run works, set the program up for it, and return the new brief."""
        run, row, theirs, checkout = self.run, self.worktree, self.theirs, self.checkout
        if isinstance(self.program, CodingRunner):
            self.program.must_fork = self.past.must_fork(run, self.directory, bool(row))
            self.program.session_folder = self.past.folder_of_session(run)
        if not (theirs and checkout):
            return brief
        self.before = theirs.uncommitted()
        facts = changes.facts_for_agent(theirs, run.origin, self.before)
        self.record = {
            "branch": checkout.branch(),
            "worktree": row and row.path,
            "commits": [],
            "files": [],
            "base": (head := checkout.commit_of("HEAD")),
            "first_base": head,
            "why": self.why,
            "is_kept": True,
            "has_ended": False,
            "checkout": str(self.folder),
            "repository": str(theirs.repository),
            "was_moved": bool(run.changes and run.changes.get("was_moved")),
        }
        if row:
            self.before = checkout.uncommitted()
            self.program.access = replace(
                self.program.access,
                left_alone=tuple({theirs.root, theirs.repository}),
                for_commits=worktrees.folders_for_commits(row),
            )
        if run.changes and run.changes["worktree"] == self.record["worktree"]:
            # An earlier attempt's changes in the same folder count as this run's. In the checkout,
            # changes made after that attempt ended are the person's.
            self.record["first_base"] = run.changes["first_base"]
            if row or not run.changes["has_ended"]:
                self.before = {} if row else self.before
                self.record |= {name: run.changes[name] for name in ("base", "why")}
            if not row:
                self.record |= {name: run.changes[name] for name in ("commits", "files")}
        elif before := changes.in_words(run.changes):
            self.notes = (f"Before it went on elsewhere: {before}",)
        if row:
            facts["worktree"] = {"path": row.path} | {n: self.record[n] for n in ("branch", "why")}
        its_row = Execution.objects.filter(pk=run.pk, attempt=run.attempt)
        its_row.update(directory=str(self.directory), changes=self.record)
        return replace(brief, directory=str(self.directory), repository=facts)

    def _leave(self, attempt: A) -> A:
        """Add the run's changes to the attempt. An error here must not lose the agent's answer."""
        run, row, checkout = self.run, self.worktree, self.checkout
        memory = self.past.memory_after(run, attempt.session)
        memory |= {"origin": run.origin} if run.origin else {}
        memory |= {"directory": str(self.directory)} if attempt.session else {}
        notes, record = (*self.notes, *attempt.notes), self.record
        will_wait = isinstance(attempt, Asked) or (isinstance(attempt, Reply) and _has_asked(run))
        try:
            if checkout and record and self.may_write:
                made = changes.made_since(checkout, record["base"], self.before)
                record = changes.joined(record, made)
                self.diff = changes.diff_of(checkout, record["first_base"], record["files"])
                if not row:
                    memory["work"] = digest_of(checkout.uncommitted())
            if checkout and record and not row and will_wait:
                writes = self.may_write or (
                    isinstance(attempt, Asked) and attempt.question.may_write
                )
                held = str(checkout.root) if writes else None
                record = record | {"left_as": _state_of(checkout), "holds": held}
            elif checkout and record and row and not will_wait:
                # Git checks a branch out only once.
                if checkout.branch() not in (None, row.branch):
                    checkout.git("checkout", "--detach")
                with suppress(Error):
                    record = record | {"is_kept": not worktrees.remove_if_unused(row, run)}
        except GitError as error:
            notes += (f"What it changed is not known. {error}",)
        is_gone = record and not record["is_kept"]
        memory["resume_in"] = str(self.folder if is_gone else self.directory)
        if record:
            was_moved = record["was_moved"] or isinstance(attempt, Moved)
            record = record | {"has_ended": True, "was_moved": was_moved}
        return replace(attempt, changes=record, memory=memory, notes=notes)


def _may_write(run: Execution, program: CommandRunner, folder: Path) -> bool:
    """Return whether the run might write, by its settings or by a person's permission."""
    has_tried = any(each.may_write for each in run.asked) or (run.changes or {}).get("was_moved")
    return bool(has_tried or program.access.always) or program.may_write(folder, run.allowed_tools)


def _has_asked(run: Execution) -> bool:
    with suppress(Error):
        return any(map(is_pending, Execution.objects.filter(pk=run.pk).only("questions")))
    return False


def _state_of(checkout: Checkout) -> dict[str, str | None]:
    head, work = checkout.commit_of("HEAD"), digest_of(checkout.uncommitted())
    return {"branch": checkout.branch(), "head": head, "work": work, "amid": checkout.under_way()}
