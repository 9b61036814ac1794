"""Each operation, as the request that it makes. The sync and the async client both send these."""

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
    """A token that works for this user alone. Hand it to the model's MCP client."""
    body = {"key": key, "timezone": timezone, "ttl_seconds": ttl_seconds}
    return Call("POST", "agents/me/tokens", body)


def erase(key: str) -> Call[bool]:
    """Erase all of this user's, and end their tokens. False if there was nothing."""

    def read(response: httpx2.Response) -> bool:
        is_unknown = response.status_code == 404 and "has no conversation" in response.text
        return not is_unknown and json_of(response) is None

    return Call("DELETE", f"agents/me/conversations/{_segment(key)}", read=read)


def export(key: str) -> Call[dict[str, Any]]:
    """All that is stored of this user. 404 if there is nothing."""
    return Call("GET", f"agents/me/conversations/{_segment(key)}/export")


def report(**query: str) -> Call[list[dict[str, Any]]]:
    """Totals of runs and their cost. It takes `conversation_key`, `by`, `since` and `before`."""
    return Call("GET", "report", query=_naming_its_user(query))


def set_user_budget(usd: float | None) -> Call[dict[str, Any]]:
    """What each user's runs may cost in a day. None: only the agent's own budget holds."""
    return Call("PATCH", "agents/me", {"user_daily_budget_usd": usd})


def remind(message: str, **fields: Unpack[ReminderOptions]) -> Call[Reminder]:
    """Send one of `delay_seconds` and `fire_at`."""
    return _create("reminders", {"message": message, **fields})


def remind_many(
    reminders: Iterable[NewReminder], *, idempotency_key: str | None = None
) -> Call[list[BatchResult]]:
    """Up to 1,000, with a result for each. One that is refused raises nothing."""
    items = [_naming_its_user(each) for each in reminders]
    return Call("POST", "reminders/batch", items, headers=_once(idempotency_key))


def reminders(**filters: Unpack[Filters]) -> Call[list[Reminder]]:
    """Soonest first. By default those that are pending."""
    return Call("GET", "reminders", query=_naming_its_user(filters))


def reminder(id: str) -> Call[Reminder]:
    return Call("GET", f"reminders/{_segment(id)}")


def edit(id: str, **changes: Unpack[ReminderChanges]) -> Call[Reminder]:
    """Change a wake-up of any kind. What is left out stays."""
    is_relative = "request" in changes  # Such as "an hour later".
    return Call("PATCH", _path_of(id), changes, can_repeat=not is_relative)


def schedule(request: str | None = None, **fields: Any) -> Call[Wakeup]:
    """In plain words, such as "every weekday at 9 ask how I slept". It needs `scheduler`."""
    return _create("schedules", {"request": request, **fields})


def schedule_many(
    schedules: Iterable[Mapping[str, Any]], *, idempotency_key: str | None = None
) -> Call[list[BatchResult]]:
    """Up to 1,000, with a result for each. One that is refused raises nothing."""
    items = [_naming_its_user(each) for each in schedules]
    return Call("POST", "schedules/batch", items, headers=_once(idempotency_key))


def wakeups(**filters: Unpack[Filters]) -> Call[list[Wakeup]]:
    """Reminders, timers and schedules together."""
    return Call("GET", "wakeups", query=_naming_its_user(filters))


def steer(id: str, verb: Verb, **fields: Any) -> Call[Wakeup]:
    """A wake-up of any kind, by its id. `fields` are the verb's, such as `seconds`."""
    can_repeat = verb in ("cancel", "pause", "resume")
    return Call("POST", f"{_path_of(id)}/{_segment(verb)}", fields, can_repeat=can_repeat)


def cancel(id: str) -> Call[Wakeup]:
    return steer(id, "cancel")


def emit(name: str, data: Any = None, **fields: str) -> Call[dict[str, Any]]:
    """Send an event. `fields` are `conversation_key`, and an `id` against repeats."""
    body = {"name": name, "data": data, "id": uuid4().hex, **fields}
    return Call("POST", "events", _naming_its_user(body))


def claim(*, wait_seconds: float = 0, limit: int = 1) -> Call[list[Run]]:
    """For a loop of your own. `work` does this, with `renew` and `complete`."""
    body = {"wait_seconds": wait_seconds, "limit": limit}
    return Call("POST", "executions/claim", body, waits=wait_seconds)


def renew(run: Run) -> Call[Lease]:
    return Call("POST", f"executions/{_segment(run['id'])}/renew", headers=_as(run))


def step(run: Run, title: str, detail: str = "") -> Call[dict[str, Any]]:
    """Say what a run is doing, for its page and for `wakeful logs -f`."""
    path, body = (
        f"executions/{_segment(run['id'])}/steps",
        {"title": title, "detail": detail or None},
    )
    return Call("POST", path, body, headers=_as(run), can_repeat=False)


def asking(**filters: Unpack[Filters]) -> Call[list[dict[str, Any]]]:
    """List the runs that wait for a person, each with its `question`."""
    return Call("GET", "executions", query=_naming_its_user(filters) | {"waiting_for": "person"})


def answer(run_id: str, question_id: str, text: str) -> Call[dict[str, Any]]:
    """Give a user's answer. 409 if the question is no longer open."""
    body = {"question": question_id, "text": text}
    return Call("POST", f"executions/{_segment(run_id)}/answer", body, can_repeat=False)


def complete(run: Run, **result: Unpack[Result]) -> Call[dict[str, Any]]:
    """409 if the run is no longer this worker's, or has been completed already."""
    return Call("POST", f"executions/{_segment(run['id'])}/complete", result, headers=_as(run))


def request(method: str, path: str, body: Any = None, **query: Any) -> Call[Any]:
    """Any other route under /api/."""
    return Call(method, path.lstrip("/"), body, query, can_repeat=method.upper() == "GET")


def _path_of(id: str) -> str:
    kind = {"tmr_": "timers", "sch_": "schedules"}.get(str(id)[:4], "reminders")
    return f"{kind}/{_segment(id)}"


def _create(path: str, fields: Mapping[str, Any]) -> Call[Any]:
    body = _naming_its_user(fields)
    return Call("POST", path, body, headers=_once(body.pop("idempotency_key", None)))


def _naming_its_user(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The server would take None for no user, and a list would then show them all."""
    if fields.get("conversation_key", "") is None:
        raise ValueError("conversation_key is None. Give the user's key, or leave it out.")
    return dict(fields)


def _once(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": quote(key or uuid4().hex, safe=":/@")}


def _as(run: Run) -> dict[str, str]:
    return {"Authorization": f"Bearer {run['token']}"}


def _segment(text: str) -> str:
    """Dots too, or ".." would be a step up the path."""
    if text is None:
        raise ValueError("An id or a key is None.")
    return quote(str(text), safe="").replace(".", "%2E")
