"""The Slack service, and the look-ups that its set-up commands make."""

import re
import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from wakeful.bridges.base import Connection, Json, NoAnswer, Outgoing, Refused, Service
from wakeful.bridges.models import Bot, Room
from wakeful.bridges.slack import content
from wakeful.bridges.slack.client import call, every
from wakeful.errors import Invalid, NotFound, quote

SERVER = "https://slack.com"
MANIFEST = Path(__file__).with_name("manifest.json")
MEMBERS_SECONDS = 5
"""Cache membership this long: wake-ups come in bursts, and Slack allows 100 look-ups a minute."""


class Slack(Service):
    name, title, prefix = "slack", "Slack", "con_sl"
    room_rates = [(3, 3)]

    def __init__(self) -> None:
        self.seen: dict[tuple[str, str], float] = {}

    def connect(self, bot: Bot) -> nullcontext[Connection]:
        from wakeful.bridges.slack.connection import SlackConnection  # noqa: PLC0415  It loads aiohttp.

        return nullcontext(SlackConnection(bot, self))

    def parts_of(self, text: str) -> list[str]:
        return content.parts_of(text)

    def content_of(self, outgoing: Outgoing) -> Json:
        return content.content_of(outgoing)

    async def is_in(self, bot: Bot, room: Room, user_id: str) -> bool:
        who, now = (room.room_id, user_id), time.monotonic()
        if now > self.seen.get(who, 0):
            if user_id not in await every(bot, "conversations.members", "members", channel=who[0]):
                return False
            self.seen = {each: until for each, until in list(self.seen.items()) if until >= now}
            self.seen[who] = now + MEMBERS_SECONDS
        return True


SLACK = Slack()


async def identify(server: str, tokens: Sequence[str]) -> Bot:
    """Check both tokens and return their bot. Their prefixes tell them apart, in either order."""
    token, socket_token = sorted(tokens, key=lambda each: each.startswith("xapp-"))
    is_text = all(re.fullmatch(r"[\w.-]{1,500}", each, re.ASCII) for each in tokens)
    if not is_text or token.startswith("xapp-") or socket_token.startswith("xoxb-"):
        raise Invalid("Give the bot token (xoxb-…) and the app-level token (xapp-…), a line each.")
    bot = Bot(server=server.removesuffix("/api"), token=token, socket_token=socket_token)
    me = await call(bot, "auth.test")
    await call(bot, "apps.connections.open")
    bot.user_id, bot.name = me["user_id"], me.get("user") or me["user_id"]
    return bot


async def find_chat(bot: Bot, typed: str) -> tuple[str, str]:
    """Return a channel's id and name, given its id, its name, or a link to it."""
    if found := re.fullmatch(r"(?:https://\S+/archives/)?([CG][A-Z0-9]{2,30})/?", typed):
        with suppress(NoAnswer, Refused):
            info = await call(bot, "conversations.info", channel=found[1])
            return found[1], info["channel"]["name"]
        return found[1], ""
    types = "public_channel,private_channel"
    for each in await every(bot, "conversations.list", "channels", types=types):
        if typed.removeprefix("#").lower() in (each["name"], each["id"].lower()):
            return each["id"], each["name"]
    raise NotFound(f"The bot sees no channel {quote(typed)}. Invite it there, or give the id.")
