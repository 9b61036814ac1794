"""The folder and the session that a run is woken in. Each thread has a session for each agent."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from django.db.models import Q

from wakeful.accounts.models import Agent
from wakeful.conversations.models import Conversation, Execution, ThreadSession
from wakeful.markup import as_code
from wakeful.runners.brief import Said
from wakeful.runners.outcomes import Session, Usage
from wakeful.runs import queries
from wakeful.timing import rfc3339


class Place(NamedTuple):
    directory: str | None = None
    session: str | None = None


class Past(NamedTuple):
    """What a session that is resumed has used, and the last reply that it gave here."""

    totals: Usage = Usage()
    last_turn: Said | None = None


def places_of(runs: Sequence[Execution]) -> dict[str, Place]:
    """Find the folder and the session of each attempt that is starting, by the id of its run."""
    places = dict.fromkeys((run.id for run in runs), Place())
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
    stored = _sessions_of_threads(local)
    for run in local:
        session = stored[run.id].session if run.id in stored else None
        session = run.session if _has_its_own_session(run) else session
        places[run.id] = Place(folders[run.conversation_id], session or None)
    return places


def pasts_of(runs: Sequence[Execution]) -> dict[str, Past]:
    """Find the past of each run that resumes a session."""
    resuming = [run for run in runs if run.session]
    stored, pasts = _sessions_of_threads(resuming), {}
    turns = queries.last_turn([(run.conversation_id, run.session, run.id) for run in resuming])
    for run, rows in zip(resuming, turns, strict=True):
        totals = Usage(**stored[run.id].totals) if run.id in stored else Usage()
        if _has_its_own_session(run):
            totals = Usage(run.cost_usd, run.input_tokens, run.output_tokens)
        said = (Said(author=run.agent.name, text=text, sent_at=rfc3339(at)) for text, at in rows)
        pasts[run.id] = Past(totals, next(said, None))
    return pasts


def remember(used: Sequence[tuple[Execution, Session]]) -> None:
    """Have each thread go on in the session that its run used, which may be a fork or a new one."""
    used = [(run, session) for run, session in used if not _has_its_own_session(run)]
    stored, new = _sessions_of_threads([run for run, _ in used]), []
    for run, session in used:
        if not (row := stored.get(run.id)):
            place = {"conversation_id": run.conversation_id, "thread_id": run.thread_id}
            new.append(row := ThreadSession(agent_id=run.agent_id, **place))
        row.session, row.totals = session.id, asdict(session.totals)
    if used:
        ThreadSession.objects.bulk_update(stored.values(), ["session", "totals"])
        ThreadSession.objects.bulk_create(new, ignore_conflicts=True)


def fault_of_folder(agent: Agent, directory: str) -> str:
    """Say why the agent can't be woken in that folder. Empty if it can."""
    folder = Path(directory)
    try:
        if folder.resolve(strict=True) != folder:
            return f"Its folder {as_code(folder)} is now a link to somewhere else."
        if not folder.is_dir():
            raise NotADirectoryError
    except (FileNotFoundError, NotADirectoryError):
        return f"Its folder {as_code(folder)} is gone."
    except (OSError, RuntimeError):
        return f"Its folder {as_code(folder)} can't be opened."
    if not agent.may_work_in(folder):
        return f"The folder {as_code(folder)} is outside the roots of {agent}."
    return ""


def _has_its_own_session(run: Execution) -> bool:
    """A run that is to see no history starts a session, and uses it only for its own retries."""
    return run.history_limit == 0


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
