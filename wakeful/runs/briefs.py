"""Building the briefs that agents are sent, for a whole batch of runs at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from threading import Lock
from typing import NamedTuple
from weakref import WeakValueDictionary

from django.conf import settings

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models.principal import SYSTEM
from wakeful.auth.tokens import token_for
from wakeful.conversations.models import Execution
from wakeful.events.models import Event
from wakeful.events.queries import names_and_bodies
from wakeful.masking import with_passwords
from wakeful.runners.brief import Answer, Brief, Happening, Said
from wakeful.runners.questions import Question
from wakeful.runners.table import PRESETS
from wakeful.runs import queries
from wakeful.runs.follow import open_findings
from wakeful.timing import find_zone, rfc3339
from wakeful.words import sentences

STEPS_TOLD = 50
LARGE_EVENT = 256 * 1024
"""Larger event data is loaded during the call, so the dispatcher is free to renew leases."""


@dataclass(eq=False)
class LargeEvent:
    """An event whose data is loaded lazily, once, and shared by all the runs that need it."""

    id: str
    _body: bytes | None = None
    _lock: Lock = field(default_factory=Lock)

    def read(self) -> bytes:
        with self._lock:
            if self._body is None:
                body = Event.objects.filter(pk=self.id).values_list("body", flat=True).first()
                self._body = (body or "null").encode()
            return self._body


_large_events = WeakValueDictionary[str, LargeEvent]()


class Briefing(NamedTuple):
    """A brief that may still lack the data of a large event."""

    brief: Brief
    large_event: LargeEvent | None

    def whole(self) -> Brief:
        if not (self.large_event and self.brief.event):
            return self.brief
        return replace(self.brief, event=self.brief.event | {"data": self.large_event.read()})


def briefings_for(runs: Sequence[Execution], now: datetime) -> list[Briefing]:
    queries.attach_messages(runs)
    histories, team_replies = _histories(runs), _team_replies(runs)
    earlier = {run.previous_message_id for run in runs if run.previous_message_id}
    replies = {(m, a): rest for m, a, *rest in (queries.replies_to(earlier) if earlier else ())}
    event_ids = {run.event_id for run in runs if run.event_id}
    rows = names_and_bodies(event_ids, largest=LARGE_EVENT) if event_ids else []
    events = {id: (name, body and body.encode()) for id, name, body in rows}
    url, findings, briefings = public_url(), open_findings(runs), []
    for run in runs:
        event, large_event = None, None
        if run.event_id:
            # If retention has deleted the event while the run waited, its name and data are lost.
            name, data = events.get(run.event_id, ("", b"null"))
            event = Happening(name=name, data=data, count=run.event_count or 1)
            if data is None:
                large_event = _large_events.setdefault(run.event_id, LargeEvent(run.event_id))
        message = run.message
        previous, was_from_outside = replies.get((run.previous_message_id, run.agent_id), (None, 0))
        if was_from_outside and run.agent.runner in PRESETS and not run.from_outside:
            previous = None  # The reply may quote a stranger, and this run is not read-only.
        brief = Brief(
            id=run.id,
            attempt=run.attempt,
            agent=run.agent.name,
            instructions=run.agent.instructions or None,
            team=run.team or None,
            coordinates=run.coordinates,
            triggered_by=run.triggered_by,
            wakeup=message.wakeup_id,
            scheduled_for=rfc3339(message.scheduled_for) if message.scheduled_for else None,
            author=message.author_name,
            message=message.whole_text,
            text=with_passwords(message.task, message.passwords),
            sent_at=rfc3339(message.created_at),
            conversation=run.conversation_id,
            conversation_key=run.conversation_key,
            data=run.data,
            event=event,
            previous_reply=previous,
            finding=findings.get(run.id),
            loop=run.in_loop,
            thread=run.thread_id,
            directory=run.directory,
            session=run.session,
            history=[*histories.get(run.id, ()), *team_replies.get(run.id, ()), *_so_far(run)],
            now=now.astimezone(find_zone(run.timezone)).isoformat(timespec="seconds"),
            timezone=run.timezone,
            model=run.model or None,
            allowed_tools=run.allowed_tools,
            silent=run.silent,
            timeout_seconds=run.time_left,
            answer=_answer_to(run.asked[-1]) if run.questions else None,
            url=url,
            token=token_for(run),
        )
        briefings.append(Briefing(brief, large_event))
    return briefings


def _answer_to(question: Question) -> Answer | None:
    if not question.asked_at:
        return None
    if not question.tool:
        return Answer(question=question.text, text=question.answer, by=question.by)
    text = question.by and sentences("Refused. Finish without it.", question.answer or "")
    if question.is_allowed:
        text = "Allowed. Make that call again now, exactly as it was."
    if question.is_used:
        text = "Allowed, and the call was then begun. See what it did before you repeat it."
    asked = f"{question.in_words}\n{question.detail}" if question.input else question.text
    return Answer(question=asked, text=text, by=question.by)


def _so_far(run: Execution) -> list[Said]:
    """Summarise what a run did before it asked its question, if it has no session to resume."""
    if run.session or not run.questions:
        return []
    steps = run.steps.exclude(kind__in=["output", "diff", "cut"]).order_by("-number")[:STEPS_TOLD]
    lines = [f"{step.kind}: {step.title}" for step in reversed(steps)]
    lines += [f"Asked: {q.text}\nAnswered: {q.allow or q.answer}" for q in run.asked[:-1]]
    text = "\n".join(["(What I have done for the next message so far.)", *lines])
    return [
        Said(author=run.agent.name, text=text, sent_at=rfc3339(run.started_at or run.created_at))
    ]


def _histories(runs: Sequence[Execution]) -> dict[str, list[Said]]:
    """Load each run's history, by run id. Runs with the same options share one query."""
    alike = defaultdict(list)
    for run in runs:
        limit = settings.WAKEFUL_HISTORY_LIMIT if run.history_limit is None else run.history_limit
        if limit:
            alike[limit, bool(run.thread_id), not run.coordinates, run.silent].append(run)
    histories: dict[str, list[Said]] = {}
    for (limit, in_thread, with_replies, is_a_check), some in alike.items():
        places = [(r.conversation_id, r.thread_id, r.message_id, r.wakeup_id) for r in some]
        shape = {"limit": limit, "with_replies": with_replies, "is_a_check": is_a_check}
        found = queries.said_before(places, place="thread" if in_thread else "room", **shape)
        if in_thread:
            roots = queries.said_before(places, place="root", **shape)
            found = [[*rows, *root][:limit] for rows, root in zip(found, roots, strict=True)]
        for run, rows in zip(some, found, strict=True):
            histories[run.id] = [
                {"author": author or SYSTEM, "text": text, "sent_at": _time_of(sent_at)}
                for author, text, sent_at in reversed(rows)
            ]
    return histories


@lru_cache(maxsize=8192)
def _time_of(sent_at: datetime) -> str:
    """Format a time. This is cached, since a conversation's runs share most of their history."""
    return rfc3339(sent_at)


def _team_replies(runs: Sequence[Execution]) -> dict[str, list[Said]]:
    """Load the team's replies for each coordinator, by run id. No history limit applies."""
    if not (coordinators := [run for run in runs if run.coordinates]):
        return {}
    members = Execution.objects.filter(message__in={run.message_id for run in coordinators})
    members = members.filter(coordinates=False).exclude(team="").select_related("agent")
    by_message = defaultdict(list)
    for member in members.order_by("finished_at"):
        text = f"(Could not answer. {member.error})" if member.error else member.reply
        sent_at = rfc3339(member.finished_at or member.created_at)
        by_message[member.message_id].append(
            Said(author=member.agent.name, text=text, sent_at=sent_at)
        )
    return {run.id: by_message[run.message_id] for run in coordinators}
