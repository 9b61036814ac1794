"""What was said while the bridge was away, and whether a message of ours has arrived."""

from contextlib import suppress
from datetime import timedelta

from wakeful.bridges.base import Json, Refused
from wakeful.bridges.models import Bot, Delivery, Event, Room
from wakeful.bridges.slack.client import Call, every, pages
from wakeful.bridges.slack.content import delivery_in
from wakeful.db import clock

OVERLAP_SECONDS = 60
"""Slack's clock and ours may differ, and its events may come out of order."""
MOST_OLD_MESSAGES = 600
"""So many from before the downtime are read too, since they may have new replies."""
MOST_OLD_THREADS = 200


def lively_threads(room: Room) -> set[str]:
    recent = room.conversation.messages.filter(created_at__gt=clock.now() - timedelta(7))
    roots = Event.objects.filter(room_id=room.room_id, message__in=recent.values("thread"))
    return set(roots.order_by("-pk").values_list("event_id", flat=True)[:MOST_OLD_THREADS])


async def since(bot: Bot, channel: str, oldest: float, threads: set[str], by: Call) -> list[Json]:
    """Messages since `oldest`. Slack's history omits replies, so active threads are fetched too."""
    found: list[Json] = []
    older = 0
    async for page in pages(bot, "conversations.history", "messages", by, channel=channel):
        found += page
        older += sum(float(each["ts"]) < oldest for each in page)
        if older >= MOST_OLD_MESSAGES:
            break
    threads = threads - {each["ts"] for each in found}
    for root in threads | {e["ts"] for e in found if float(e.get("latest_reply") or 0) > oldest}:
        which = {"channel": channel, "ts": root, "oldest": f"{oldest:.6f}"}
        with suppress(Refused):  # The thread has been deleted.
            found += await every(bot, "conversations.replies", "messages", by=by, **which)
    news = {each["ts"]: each | {"channel": channel} for each in found if float(each["ts"]) > oldest}
    return [news[ts] for ts in sorted(news, key=float)]


async def arrival_of(bot: Bot, delivery: Delivery) -> str | None:
    """The id of the Slack message, if an earlier try at this delivery did post one."""
    began = (delivery.first_tried_at or clock.now()).timestamp() - OVERLAP_SECONDS
    which = {
        "channel": delivery.room.room_id,
        "oldest": f"{began:.6f}",
        "include_all_metadata": True,
    }
    if root := (delivery.content or {}).get("thread_ts"):
        messages = await every(bot, "conversations.replies", "messages", ts=root, **which)
    else:
        messages = await every(bot, "conversations.history", "messages", **which)
    return next((each["ts"] for each in messages if delivery_in(each) == delivery.id), None)
