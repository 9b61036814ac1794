"""Gathering what an agent is told."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from django.conf import settings

from wakeful.accounts.addresses import public_url
from wakeful.accounts.models.principal import SYSTEM
from wakeful.conversations.auth.tokens import token_for
from wakeful.conversations.executions import queries
from wakeful.conversations.executions.hooks import hooks_of
from wakeful.conversations.models import Execution
from wakeful.runners.brief import Brief, Said
from wakeful.timing import find_zone, rfc3339


def briefs_for(executions: Sequence[Execution], now: datetime) -> list[Brief]:
    url = public_url() if executions else ""
    return [_brief_for(each, url, now) for each in executions]


def _brief_for(execution: Execution, url: str, now: datetime) -> Brief:
    message, zone = execution.message, find_zone(execution.timezone)
    return Brief(
        id=execution.id,
        attempt=execution.attempt,
        agent=execution.agent.name,
        instructions=execution.agent.instructions or None,
        team=execution.team or None,
        coordinates=execution.coordinates,
        triggered_by=execution.triggered_by,
        wakeup=message.wakeup_id,
        scheduled_for=rfc3339(message.scheduled_for) if message.scheduled_for else None,
        author=message.author_name,
        message=message.text,
        sent_at=rfc3339(message.created_at),
        conversation=execution.conversation_id,
        conversation_key=execution.conversation_key,
        data=execution.data,
        thread=execution.thread_id,
        directory=execution.directory,
        session=execution.session,
        history=[*_history(execution), *_team_replies(execution)],
        now=now.astimezone(zone).isoformat(timespec="seconds"),
        timezone=execution.timezone,
        model=execution.model or None,
        allowed_tools=execution.allowed_tools,
        silent=execution.silent,
        timeout_seconds=execution.time_limit,
        url=url,
        token=token_for(execution),
        **hooks_of(execution).background(execution),
    )


def _history(execution: Execution) -> list[Said]:
    own = execution.history_limit
    if not (limit := settings.WAKEFUL_HISTORY_LIMIT if own is None else own):
        return []
    where = execution.conversation_id, execution.thread_id, execution.message_id
    rows = queries.said_before(
        *where, limit=limit, in_thread=bool(where[1]), with_replies=not execution.coordinates
    )
    return [
        {"author": author or SYSTEM, "text": text, "sent_at": _time_of(sent_at)}
        for author, text, sent_at in reversed(rows)
    ]


@lru_cache(maxsize=8192)
def _time_of(sent_at: datetime) -> str:
    """Cached, since a conversation's executions are told much the same history."""
    return rfc3339(sent_at)


def _team_replies(execution: Execution) -> list[Said]:
    """A coordinator gets its team's replies whatever its history limit is."""
    if not execution.coordinates:
        return []
    members = execution.message.executions.filter(coordinates=False).exclude(team="")
    return [
        Said(
            author=member.agent.name,
            text=f"(Could not answer. {member.error})" if member.error else member.reply,
            sent_at=rfc3339(member.finished_at or member.created_at),
        )
        for member in members.select_related("agent").order_by("finished_at")
    ]
