"""Telling the person at this host what a run in one of their folders has answered.

A notification goes to their desktop, and a file is left for `runners/coding/hook.py` to show in
their open session. Both are best effort, since the conversation always has the answer.
"""

import html
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from django.conf import settings
from django.db import transaction

from wakeful.conversations.models import Execution, ThreadSession
from wakeful.conversations.posting import subject_of
from wakeful.runs import changes
from wakeful.runs.state import FAILED
from wakeful.words import sentences

LONGEST_TEXT, LONGEST_ON_DESKTOP = 4000, 300
KEPT_SECONDS = 7 * 86_400
APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend"


def tell_of(runs: Sequence[Execution]) -> None:
    """After the commit, report each wake-up's run in a folder that has ended or is asking."""
    for run in runs:
        if not (run.directory and run.wakeup_id):
            continue
        answer = f"It failed. {run.error}" if run.status == FAILED else run.reply
        if question := run.question:
            answer = f"It asks: {question.summary}"
        if not (text := sentences(answer[:LONGEST_TEXT], changes.in_words(run.changes))):
            continue
        rows = ThreadSession.objects.filter(thread=run.thread_id, agent=run.agent_id)
        session = rows.values_list("followed", flat=True).first() if run.thread_id else ""
        folders = [run.changes[name] for name in ("repository", "checkout")] if run.changes else []
        item = {
            "run": run.id,
            "subject": subject_of(
                run.triggered_by, run.wakeup_id, run.wakeup_name, run.message.task
            ),
            "text": text,
            "folders": folders or [run.directory],
            "session": session,
        }
        is_an_alert = (run.silent or run.status == FAILED) and not question
        transaction.on_commit(partial(_deliver, run.wakeup_id, item, is_an_alert), robust=True)


def forget_old() -> None:
    for file in _folder().glob("*"):
        with suppress(OSError):
            if time.time() - file.with_name(_item_of(file)).stat().st_mtime < KEPT_SECONDS:
                continue
        file.unlink(missing_ok=True)


def _deliver(wakeup_id: str, item: dict[str, Any], is_an_alert: bool) -> None:
    """Replace the wake-up's inbox file and notify the desktop, unless an alert is unchanged."""
    file = _folder() / f"{wakeup_id}.json"
    with suppress(OSError, ValueError):
        if is_an_alert and json.loads(file.read_text())["text"] == item["text"]:
            return
    file.parent.mkdir(exist_ok=True)
    for old in file.parent.glob(f"{wakeup_id}.*"):
        old.unlink(missing_ok=True)
    file.with_suffix(".new").write_text(json.dumps(item))
    file.with_suffix(".new").replace(file)
    if settings.WAKEFUL_DESKTOP:
        title = f"Wakeful, in {Path(item['folders'][0]).name}: {item['subject']}"
        Thread(target=_notify_desktop, args=(title, item["text"]), daemon=True).start()


def _notify_desktop(title: str, text: str) -> None:
    start = " ".join(text.split())[:LONGEST_ON_DESKTOP]
    if sys.platform == "darwin":
        command = ["osascript", "-e", APPLESCRIPT, "--", title, start]
    else:  # notify-send parses the body as markup, and expands backslash escapes.
        body = html.escape(start, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Wakeful", "--", title, body]
    if shutil.which(command[0]):
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)


def _folder() -> Path:
    return settings.WAKEFUL_HOME / "inbox"


def _item_of(file: Path) -> str:
    return f"{file.name.partition('.')[0]}.json"
