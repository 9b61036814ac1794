"""All that is stored of one user of a product, as JSON."""

from pathlib import Path
from typing import Any

from django.db.models import Prefetch

from wakeful.conversations.models import Conversation
from wakeful.conversations.models.conversation import keyed_workspace
from wakeful.conversations.posting import storable
from wakeful.members.api.conversations import MessageSerializer
from wakeful.members.erasure import spending_in
from wakeful.runs.api.executions import ExecutionSerializer, StepSerializer
from wakeful.timing import rfc3339
from wakeful.wakeups.interfaces.serializers import ChangeSerializer, FiringSerializer, all_shown
from wakeful.wakeups.models import Change, Wakeup
from wakeful.wakeups.waits import with_waits

LARGEST_FILE = 100_000
"""A larger file of the user's workspace is listed without its text."""


def export(user: Conversation) -> dict[str, Any]:
    changes = Prefetch("changes", Change.objects.select_related("actor"))
    rows = Wakeup.objects.all().filter(conversation=user).with_names()
    wakeups = list(rows.prefetch_related("firings", changes).order_by("created_at", "id"))
    its_runs = with_waits(user.executions.select_related("agent", "message", "requester"))
    runs = list(its_runs.prefetch_related("steps").order_by("id"))
    return {
        "key": user.key,
        "conversation": user.id,
        "timezone": user.timezone or None,
        "created_at": rfc3339(user.created_at),
        "wakeups": [
            shown
            | {"firings": FiringSerializer(wakeup.firings.all(), many=True).data}
            | {"changes": ChangeSerializer(wakeup.changes.all(), many=True).data}
            for wakeup, shown in zip(wakeups, all_shown(wakeups), strict=True)
        ],
        "messages": MessageSerializer(user.messages.select_related("author"), many=True).data,
        "executions": [
            {**shown, "questions": run.questions or []}
            | {"steps": StepSerializer(run.steps.all(), many=True).data}
            for run, shown in zip(runs, ExecutionSerializer(runs, many=True).data, strict=True)
        ],
        "events": [
            {"id": e.id, "name": e.name, "data": e.data, "received_at": rfc3339(e.received_at)}
            for e in user.events.order_by("id")
        ],
        "spending": list(spending_in(user).order_by("day").values("subject", "day", "usd")),
        "files": _files_in(keyed_workspace(user.id)),
    }


def _files_in(folder: Path) -> list[dict[str, Any]]:
    """A link is left out, since it may lead to what is not the user's."""
    files, folder = [], folder.parent.resolve() / folder.name
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.resolve() == path:
            size = path.stat().st_size
            text = path.read_text("utf-8", "replace") if size <= LARGEST_FILE else None
            files.append(
                {"path": storable(str(path.relative_to(folder))), "bytes": size, "text": text}
            )
    return files
