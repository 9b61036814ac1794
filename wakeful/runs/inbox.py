"""Telling the person at this host what a run in one of their folders has answered.

A notice goes to their desktop, and a file is left for `runners/coding/hook.py` to show in their
open session. Both are a courtesy: the conversation has the answer whatever happens here.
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
    """Tell of runs that have ended, or that ask."""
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
        transaction.on_commit(partial(_leave, run.wakeup_id, item, is_an_alert), robust=True)


def forget_old() -> None:
    for file in _folder().glob("*"):
        with suppress(OSError):
            if time.time() - file.with_name(_item_of(file)).stat().st_mtime < KEPT_SECONDS:
                continue
        file.unlink(missing_ok=True)


def _leave(wakeup_id: str, item: dict[str, Any], is_an_alert: bool) -> None:
    """A wake-up's latest answer replaces its last. An alert in the same words is no news."""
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
    else:  # Its body is markup, in which it also reads C's escapes.
        body = html.escape(start, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Wakeful", "--", title, body]
    if shutil.which(command[0]):
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)


def _folder() -> Path:
    return settings.WAKEFUL_HOME / "inbox"


def _item_of(file: Path) -> str:
    return f"{file.name.partition('.')[0]}.json"
