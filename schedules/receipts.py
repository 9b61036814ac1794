"""A silent run leaves no message, so it leaves a receipt in its agent's workspace."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

from wakeful.conversations.models import Execution
from wakeful.timing import rfc3339

FOLDER = Path(".mindroom", "scheduled_runs")
"""Where programs that read version 1 receipts look for them."""
NAME = re.compile("[0-9a-f]{64}")


def write_receipt(
    execution: Execution,
    now: datetime,
    result: str | None = None,
    text: str | None = None,
    in_a_service: Mapping[str, object] | None = None,
) -> None:
    """Started or, with a result, completed."""
    name = hashlib.sha256(execution.message_id.encode()).hexdigest()
    path = execution.workspace / FOLDER / f"{name}.json"
    receipt = {
        "schema_version": 1,
        "source_event_id": execution.message_id,
        "entity_name": execution.team or execution.agent.name,
        "agent_name": execution.agent.name,
        "room_id": execution.conversation_id,
        "thread_id": execution.thread_id,
        "prompt": execution.message.text,
        "status": "completed" if result else "started",
        "result": result,
        "response_text": text,
        "started_at": _first_started(path) or rfc3339(now),
        "completed_at": rfc3339(now) if result else None,
        **(in_a_service or {}),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".", delete=False) as file:
        json.dump(receipt, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)


def prune_receipts(cutoff: datetime, **signal: object) -> None:
    """Delete old receipts from each agent's workspace, and from those of its people and users."""
    for depth in ("*", "*/*"):
        for path in (settings.WAKEFUL_HOME / "workspaces").glob(f"{depth}/{FOLDER}/*.json"):
            with suppress(OSError):
                if NAME.fullmatch(path.stem) and path.stat().st_mtime < cutoff.timestamp():
                    path.unlink()


def _first_started(path: Path) -> str | None:
    """From an earlier attempt's receipt, if that is whole."""
    try:
        started_at = json.loads(path.read_text())["started_at"]
        return (
            str(started_at)
            if datetime.fromisoformat(started_at) and started_at[-1] == "Z"
            else None
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None
