"""The folder and the session that a run is woken in. Each thread has a session for each agent."""

import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import Q

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation, Execution, ThreadSession
from wakeful.git import folder_at, repository_of
from wakeful.host import MACOS_FOLDERS
from wakeful.markup import as_code
from wakeful.runners.brief import Said
from wakeful.runners.outcomes import Attempt, Session, Usage
from wakeful.runners.table import PRESETS
from wakeful.runs import queries
from wakeful.runs.state import Place
from wakeful.timing import rfc3339
from wakeful.wakeups.options import REMINDER

MOST_RUNS = 20
"""After this many runs with no new message from the person, a thread starts a fresh session."""


class Past(NamedTuple):
    """What a run inherits from the earlier runs in its thread."""

    thread: ThreadSession | None = None
    totals: Usage = Usage()
    """The usage so far of the session that the run resumes."""
    last_turn: Said | None = None
    """The last reply that this session gave here."""
    followed_size: int = 0

    @property
    def memory(self) -> dict[str, Any]:
        return (self.thread and self.thread.memory) or {}

    def must_fork(self, run: Execution, directory: Path, is_in_a_worktree: bool) -> bool:
        """Return whether the run must fork its session rather than continue it.

        Only an ordinary run in the same folder may write to a person's own session.
        """
        if self.thread and run.session == self.thread.followed:
            has_parted = self.thread.session != run.session
            return has_parted or is_in_a_worktree or bool(run.model) or run.from_outside
        return bool(self.thread) and str(directory) != self.memory.get("directory", run.directory)

    def folder_of_session(self, run: Execution) -> str | None:
        is_the_persons = self.thread and run.session == self.thread.followed
        last = None if is_the_persons else self.memory.get("directory")
        return last or (run.directory if self.thread else None)

    def memory_after(self, run: Execution, session: Session | None) -> dict[str, Any]:
        if not (session and (preset := PRESETS.get(run.agent.runner))):
            return {}
        followed = self.thread.followed if self.thread else ""
        size = self.followed_size
        if session.id == followed or (session.was_open and run.session != followed):
            size = preset.size_of(str(run.session))
        is_the_same = self.thread and session.id == self.thread.session
        has_news = self.followed_size != self.memory.get("followed_size", 0)
        runs = self.memory.get("runs", 0) if is_the_same and not has_news else 0
        return {"followed_size": size, "runs": runs + 1, "model": run.model}


def places_of(runs: Sequence[Execution]) -> dict[str, Place]:
    """Find the folder and the session of each attempt that is starting, by the id of its run."""
    places = {run.id: Place(None, None, run.origin, run.from_outside) for run in runs}
    if not (local := [run for run in runs if run.agent.roots or run.agent.command]):
        return places
    here = Conversation.objects.filter(pk__in={run.conversation_id for run in local})
    folders = dict(here.exclude(directory=None).values_list("id", "directory"))
    local = [run for run in local if run.conversation_id in folders]
    # An agent that has lost its roots since it worked here must fail, not run somewhere else.
    rootless = {run.agent_id for run in local if not run.agent.roots}
    earlier = ThreadSession.objects.filter(conversation__in=folders, agent__in=rootless)
    has_worked = set(earlier.values_list("conversation", "agent").distinct())
    local = [r for r in local if r.agent.roots or (r.conversation_id, r.agent_id) in has_worked]
    marked, stored = _threads_with_outside_text(local), _sessions_of_threads(local)
    for run in local:
        row = stored.get(run.id)
        origin = run.origin or (row and row.thread_id and (row.memory or {}).get("origin")) or None
        goes_on = _has_its_own_session(run) or (run.questions and run.session)
        session = run.session if goes_on else row and _session_for(run, row)
        directory = folder_at(Path(str(folders[run.conversation_id])), origin)
        from_outside = run.from_outside or run.thread_id in marked
        places[run.id] = Place(str(directory), session or None, origin, from_outside)
    return places


def pasts_of(runs: Sequence[Execution]) -> dict[str, Past]:
    """Load the `Past` of each run that works in a folder, by run id."""
    local = [run for run in runs if run.directory]
    stored, pasts = _sessions_of_threads(local), {}
    turns = queries.last_turn([(run.conversation_id, run.session or "", run.id) for run in local])
    for run, rows in zip(local, turns, strict=True):
        row = None if _has_its_own_session(run) else stored.get(run.id)
        past = Past(row, followed_size=_size_of_followed(run, row) if row else 0)
        if run.questions:  # The run resumes, so it has not seen the person's newer messages.
            past = past._replace(followed_size=past.memory.get("followed_size", 0))
        said = (Said(author=run.agent.name, text=text, sent_at=rfc3339(at)) for text, at in rows)
        if row and run.session == row.session:
            past = past._replace(totals=Usage(**row.totals), last_turn=next(said, None))
        elif run.session and not row:
            past = past._replace(totals=Usage(run.cost_usd, run.input_tokens, run.output_tokens))
        pasts[run.id] = past
    return pasts


def remember(attempts: Sequence[tuple[Execution, Attempt]]) -> None:
    """Store the session that each run used, perhaps a fork or a new one, as its thread's.

    The runs must be passed as they were when they started.
    """
    used = [(r, a) for r, a in attempts if (a.session or a.memory) and not _has_its_own_session(r)]
    stored, new = _sessions_of_threads([run for run, _ in used]), []
    for run, attempt in used:
        if not (row := stored.get(run.id)):
            place = {"conversation_id": run.conversation_id, "thread_id": run.thread_id}
            row = ThreadSession(agent_id=run.agent_id, **place)
            new.append(row)
        row.memory = (row.memory or {}) | (attempt.memory or {})
        if session := attempt.session:
            row.followed = (session.was_open and run.session) or row.followed
            row.session, row.totals = session.id, asdict(session.totals)
    if used:
        columns = ["session", "totals", "followed", "memory"]
        ThreadSession.objects.bulk_update(stored.values(), columns)
        ThreadSession.objects.bulk_create(new, ignore_conflicts=True)


def fault_of_folder(agent: Agent, directory: str) -> str:
    """Return why the agent can't be woken in this folder, or "" if it can."""
    folder = Path(directory)
    try:
        if folder.resolve(strict=True) != folder:
            return f"Its folder {as_code(folder)} is now a link to somewhere else."
        os.scandir(folder).close()  # macOS may let a folder be seen, but not read.
    except (FileNotFoundError, NotADirectoryError):
        return (
            f"Its folder {as_code(folder)} is gone. If it was moved, run `wakeful moved-from "
            "OLD_PATH` in the new one."
        )
    except (OSError, RuntimeError) as error:
        is_guarded = isinstance(error, PermissionError) and sys.platform == "darwin"
        return f"Its folder {as_code(folder)} can't be opened. {MACOS_FOLDERS * is_guarded}".strip()
    if not (agent.may_work_in(folder) or agent.may_work_in(repository_of(folder))):
        return f"The folder {as_code(folder)} is outside the roots of {agent}."
    return ""


def _session_for(run: Execution, row: ThreadSession) -> str:
    """Choose the thread's session, the person's session that it follows, or "" for a new one."""
    memory = row.memory or {}
    if row.followed and _size_of_followed(run, row) != memory.get("followed_size", 0):
        return row.followed
    # A session keeps the model that it last had, so another model needs another session.
    if memory.get("model", run.model) != run.model:
        return row.followed
    if memory.get("runs", 0) >= MOST_RUNS:
        return "" if row.followed == row.session else row.followed
    return row.session or row.followed


def _size_of_followed(run: Execution, row: ThreadSession) -> int:
    preset = PRESETS.get(run.agent.runner)
    return preset.size_of(row.followed) if preset and row.followed else 0


def _has_its_own_session(run: Execution) -> bool:
    """Return whether the run has a private session, which only its own retries resume.

    That is so if the run is to see no history, or is a job with no thread to hold its session.
    """
    is_a_job = run.from_outside or (run.wakeup_id and run.triggered_by != REMINDER)
    return run.history_limit == 0 or bool(is_a_job and not run.thread_id)


def _threads_with_outside_text(starting: Sequence[Execution]) -> set[str]:
    """Flag the threads that these runs bring a stranger's text into. Return all flagged ones."""
    in_threads = [run for run in starting if run.thread_id]
    for run in in_threads:
        if run.from_outside:
            ThreadSession.objects.update_or_create(
                thread_id=run.thread_id,
                agent_id=run.agent_id,
                defaults={"from_outside": True, "conversation_id": run.conversation_id},
            )
    rows = ThreadSession.objects.filter(thread__in={run.thread_id for run in in_threads})
    return set(rows.filter(from_outside=True).values_list("thread", flat=True))


def _sessions_of_threads(runs: Sequence[Execution]) -> dict[str, ThreadSession]:
    """Find the stored session of each run's thread, by the id of the run."""
    if not runs:
        return {}
    rows = ThreadSession.objects.filter(
        Q(thread__in={run.thread_id for run in runs}) | Q(thread=None),
        conversation__in={run.conversation_id for run in runs},
    )
    found = {(row.agent_id, row.conversation_id, row.thread_id): row for row in rows}
    keys = {run.id: (run.agent_id, run.conversation_id, run.thread_id) for run in runs}
    return {id: found[key] for id, key in keys.items() if key in found}
