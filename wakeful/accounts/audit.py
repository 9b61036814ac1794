"""Writing the audit log. Each entry point sets the actor once, so no operation can omit it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse

from wakeful.accounts.models import AuditEntry
from wakeful.db import clock
from wakeful.masking import without_passwords

Facts = Mapping[str, object]
NOTHING: Facts = {}


class Secret(NamedTuple):
    """A value whose changes are audited, but which appears in the audit only as `shown`."""

    value: object
    shown: str

    def __bool__(self) -> bool:
        return bool(self.value)


class Way(NamedTuple):
    via: str
    actor_id: Callable[[], int | None]
    """This is a function because a request is not authenticated until it reaches its view."""


ON_THE_HOST = Way("host", lambda: None)

_way = ContextVar("way", default=ON_THE_HOST)


@contextmanager
def coming_by(via: str, actor_id: Callable[[], int | None]) -> Iterator[None]:
    token = _way.set(Way(via, actor_id))
    try:
        yield
    finally:
        _way.reset(token)


def middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Any:
    def serve(request: HttpRequest) -> HttpResponse:
        via = {"api": "rest", "admin": "admin"}.get(request.path.split("/")[1], "console")
        with coming_by(via, lambda: request.user.pk):
            return respond(request)

    return serve


def record(
    kind: str, subject: str, action: str, before: Facts = NOTHING, after: Facts = NOTHING
) -> None:
    """Write an audit entry, unless `before` and `after` are both given and do not differ."""
    fields = difference(before, after)
    if fields or not (before and after):
        entry(kind, subject, action, fields).save(force_insert=True)


def entry(kind: str, subject: str, action: str, fields: Mapping[str, Any]) -> AuditEntry:
    way = _way.get()
    what = {"kind": kind, "subject": subject, "action": action, "fields": fields}
    return AuditEntry(at=clock.now(), via=way.via, actor_id=way.actor_id(), **what)


def difference(before: Facts, after: Facts) -> dict[str, dict[str, object]]:
    pairs = {name: (before.get(name), after.get(name)) for name in {**before, **after}}
    return {
        name: {"from": _shown(old), "to": _shown(new)}
        for name, (old, new) in pairs.items()
        if old != new and ((before and after) or old or new)
    }


def _shown(value: object) -> object:
    if isinstance(value, Secret):
        return value.shown if value else None
    return without_passwords(value) if isinstance(value, str) else value
