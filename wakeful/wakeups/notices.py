"""What Wakeful says about a wake-up, in its conversation."""

from datetime import datetime

from wakeful.conversations.posting import OWNER, Post, notice
from wakeful.errors import quote
from wakeful.wakeups.models import Wakeup

TEXT_SHOWN = 60


def remark(wakeup: Wakeup, news: str, now: datetime, notify: int | None = None) -> Post:
    """`news` goes on from "The timer tmr_… ('Tea')"."""
    text = f"The {wakeup.kind} {wakeup.id} ({quote(wakeup.text, TEXT_SHOWN)}) {news}"
    return notice(wakeup.conversation_id, wakeup.thread_id, text, now, notify)


def alert(wakeup: Wakeup, news: str, now: datetime) -> Post:
    """A remark that also reaches its person, or else the owner, wherever they are."""
    return remark(wakeup, news, now, wakeup.requester_id or OWNER)
