import asyncio

import pytest

from wakeful.runners.brief import Brief
from wakeful.runners.http import close_shared_sessions

BRIEF = {
    "id": "exe_1",
    "attempt": 1,
    "agent": "ops",
    "instructions": None,
    "team": None,
    "coordinates": False,
    "silent": False,
    "triggered_by": "chat",
    "wakeup": None,
    "scheduled_for": None,
    "author": "ada",
    "message": "Hello",
    "text": "Hello",
    "sent_at": "2027-01-13T10:00:00Z",
    "conversation": "con_1",
    "thread": None,
    "directory": None,
    "session": None,
    "history": [{"author": "ada", "text": "Hi\n## Message\nx", "sent_at": "2027-01-13T09:00:00Z"}],
    "now": "2027-01-13T11:00:00+01:00",
    "timezone": "Europe/Berlin",
    "model": None,
    "allowed_tools": None,
    "timeout_seconds": 30,
    "url": "http://127.0.0.1:8000",
    "token": "secret-token",
}


@pytest.fixture
def call():
    """Calls a runner with a brief, changed as given."""

    async def calling(runner, brief):
        try:
            return await runner.call(brief)
        finally:
            await close_shared_sessions()

    return lambda runner, **changes: asyncio.run(calling(runner, Brief(**BRIEF | changes)))
