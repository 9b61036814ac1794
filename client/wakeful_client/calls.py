"""One function for each operation, which builds its request. Both clients send these."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack
from urllib.parse import quote
from uuid import uuid4

import httpx2

from wakeful_client.shapes import (
    BatchResult,
    Filters,
    Lease,
    NewReminder,
    Reminder,
    ReminderChanges,
    ReminderOptions,
    Result,
    Run,
    Token,
    Verb,
    Wakeup,
)
from wakeful_client.transport import Call, json_of


def token(key: str, *, timezone: str | None = None, ttl_seconds: int = 3600) -> Call[Token]:
    """Create a token that works only for this user. Hand it to the model's MCP client."""
    body = {"key": key, "timezone": timezone, "ttl_seconds": ttl_seconds}
    return Call("POST", "agents/me/tokens", body)


def erase(key: str) -> Call[bool]:
    """Erase all of this user's data, and revoke their tokens. Return False if there was none."""

    def read(response: httpx2.Response) -> bool:
        is_unknown = response.status_code == 404 and "has no conversation" in response.text
        return not is_unknown and json_of(response) is None

    return Call("DELETE", f"agents/me/conversations/{_segment(key)}", read=read)


def export(key: str) -> Call[dict[str, Any]]:
    """Return all that is stored about this user. Raises a 404 error if there is nothing."""
    return Call("GET", f"agents/me/conversations/{_segment(key)}/export")


def report(**query: str) -> Call[list[dict[str, Any]]]:
    """Total the runs and their cost. It takes `conversation_key`, `by`, `since` and `before`."""
    return Call("GET", "report", query=_checked(query))


def set_user_budget(usd: float | None) -> Call[dict[str, Any]]:
    """Limit what each user's runs may cost in a day. With None, only the agent's budget applies."""
    return Call("PATCH", "agents/me", {"user_daily_budget_usd": usd})


def remind(message: str, **fields: Unpack[ReminderOptions]) -> Call[Reminder]:
    """Create a reminder. Pass either `delay_seconds` or `fire_at`."""
    return _create("reminders", {"message": message, **fields})


def remind_many(
    reminders: Iterable[NewReminder], *, idempotency_key: str | None = None
) -> Call[list[BatchResult]]:
    """Create up to 1,000 reminders, with a result for each. A refused item raises no error."""
    items = [_checked(each) for each in reminders]
    return Call("POST", "reminders/batch", items, headers=_idempotency(idempotency_key))


def reminders(**filters: Unpack[Filters]) -> Call[list[Reminder]]:
    """List reminders, soonest first. By default, only pending ones are listed."""
    return Call("GET", "reminders", query=_checked(filters))


def reminder(id: str) -> Call[Reminder]:
    return Call("GET", f"reminders/{_segment(id)}")


def edit(id: str, **changes: Unpack[ReminderChanges]) -> Call[Reminder]:
    """Change a wake-up of any kind. Fields that are left out keep their values."""
    is_relative = "request" in changes  # To repeat "an hour later" would move it twice.
    return Call("PATCH", _path_of(id), changes, can_repeat=not is_relative)


def schedule(request: str | None = None, **fields: Any) -> Call[Wakeup]:
    """Create a schedule from plain words, such as "every weekday at 9 ask how I slept".

    The agent needs the tool group `scheduler`.
    """
    return _create("schedules", {"request": request, **fields})


def schedule_many(
    schedules: Iterable[Mapping[str, Any]], *, idempotency_key: str | None = None
) -> Call[list[BatchResult]]:
    """Create up to 1,000 schedules, with a result for each. A refused item raises no error."""
    items = [_checked(each) for each in schedules]
    return Call("POST", "schedules/batch", items, headers=_idempotency(idempotency_key))


def wakeups(**filters: Unpack[Filters]) -> Call[list[Wakeup]]:
    """List reminders, timers and schedules together."""
    return Call("GET", "wakeups", query=_checked(filters))


def steer(id: str, verb: Verb, **fields: Any) -> Call[Wakeup]:
    """Apply a verb to a wake-up of any kind. `fields` are the verb's, such as `seconds`."""
    can_repeat = verb in ("cancel", "pause", "resume")
    return Call("POST", f"{_path_of(id)}/{_segment(verb)}", fields, can_repeat=can_repeat)


def cancel(id: str) -> Call[Wakeup]:
    return steer(id, "cancel")


def emit(name: str, data: Any = None, **fields: str) -> Call[dict[str, Any]]:
    """Send an event. `fields` may be `conversation_key`, and an `id` to deduplicate by."""
    body = {"name": name, "data": data, "id": uuid4().hex, **fields}
    return Call("POST", "events", _checked(body))


def claim(*, wait_seconds: float = 0, limit: int = 1) -> Call[list[Run]]:
    """Claim runs, in a worker loop of your own. `work` claims, renews and completes for you."""
    body = {"wait_seconds": wait_seconds, "limit": limit}
    return Call("POST", "executions/claim", body, waits=wait_seconds)


def renew(run: Run) -> Call[Lease]:
    return Call("POST", f"executions/{_segment(run['id'])}/renew", headers=_auth_of(run))


def step(run: Run, title: str, detail: str = "") -> Call[dict[str, Any]]:
    """Report what a run is doing, for its page and for `wakeful logs -f`."""
    path = f"executions/{_segment(run['id'])}/steps"
    body = {"title": title, "detail": detail or None}
    return Call("POST", path, body, headers=_auth_of(run), can_repeat=False)


def asking(**filters: Unpack[Filters]) -> Call[list[dict[str, Any]]]:
    """List the runs that wait for a person, each with its `question`."""
    return Call("GET", "executions", query=_checked(filters) | {"waiting_for": "person"})


def answer(run_id: str, question_id: str, text: str) -> Call[dict[str, Any]]:
    """Send a user's answer to a run's question. Raises a 409 error if it is no longer open."""
    body = {"question": question_id, "text": text}
    return Call("POST", f"executions/{_segment(run_id)}/answer", body, can_repeat=False)


def complete(run: Run, **result: Unpack[Result]) -> Call[dict[str, Any]]:
    """Send a run's result. Raises a 409 error if it is complete, or no longer this worker's."""
    return Call("POST", f"executions/{_segment(run['id'])}/complete", result, headers=_auth_of(run))


def request(method: str, path: str, body: Any = None, **query: Any) -> Call[Any]:
    """Call any other route under /api/."""
    return Call(method, path.lstrip("/"), body, query, can_repeat=method.upper() == "GET")


def _path_of(id: str) -> str:
    kind = {"tmr_": "timers", "sch_": "schedules"}.get(str(id)[:4], "reminders")
    return f"{kind}/{_segment(id)}"


def _create(path: str, fields: Mapping[str, Any]) -> Call[Any]:
    body = _checked(fields)
    return Call("POST", path, body, headers=_idempotency(body.pop("idempotency_key", None)))


def _checked(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Reject a `conversation_key` of None: the server would ignore it, and list for all users."""
    if fields.get("conversation_key", "") is None:
        raise ValueError("conversation_key is None. Give the user's key, or leave it out.")
    return dict(fields)


def _idempotency(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": quote(key or uuid4().hex, safe=":/@")}


def _auth_of(run: Run) -> dict[str, str]:
    return {"Authorization": f"Bearer {run['token']}"}


def _segment(text: str) -> str:
    """Escape one segment of a path. Dots are escaped too, so that ".." can't climb the path."""
    if text is None:
        raise ValueError("An id or a key is None.")
    return quote(str(text), safe="").replace(".", "%2E")
