"""The Telegram service, and the look-ups that its set-up commands make."""

import re
from contextlib import nullcontext, suppress
from datetime import datetime

from wakeful.bridges.base import Connection, Json, NoAnswer, Outgoing, Refused, Service
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.bridges.telegram import content
from wakeful.bridges.telegram.connection import TelegramConnection, call, is_gone
from wakeful.errors import Invalid, quote

SERVER = "https://api.telegram.org"
MOST_UNANSWERED = 3
MOST_OUTAGES = 24
"""The most attempts to send during an outage. With the back-off, they take about ten minutes."""
MENU = {
    "schedule": "Set one: /schedule in 20 minutes remind me to stretch",
    "list_schedules": "List what is set here",
    "ask": "Ask an agent: /ask @ops how full is the disk?",
    "help": "List all commands",
}


class Telegram(Service):
    name, title, prefix = "telegram", "Telegram", "con_tg"
    typing_seconds = 4
    room_rates = [(3, 3), (20, 60)]
    overall_rates = [(30, 1)]

    def connect(self, bot: Bot) -> nullcontext[Connection]:
        return nullcontext(TelegramConnection(bot, self))

    def parts_of(self, text: str) -> list[str]:
        return content.parts_of(text)

    def content_of(self, outgoing: Outgoing) -> Json:
        return content.content_of(outgoing)

    def spell(self, text: str, bot: Bot, is_private: bool) -> str:
        return content.spell(text, bot, is_private)

    async def is_in(self, bot: Bot, room: Room, user_id: str) -> bool:
        """Trust Telegram's "has left" only if the bot is an admin, as only then is it guaranteed.

        Otherwise assume that the user is present, and rely on the departures that the bot reads.
        """
        with suppress(NoAnswer, Refused):
            if is_gone(await _member(bot, room, user_id)):
                return bool((await _member(bot, room, bot.user_id))["status"] != "administrator")
        return True

    def doubt_about(self, delivery: Delivery, bot: Bot, now: datetime) -> str:
        is_enough = delivery.unanswered >= MOST_UNANSWERED or delivery.outages >= MOST_OUTAGES
        tries = delivery.unanswered + delivery.outages
        return f"Each of {tries} tries may have arrived." if is_enough else ""


TELEGRAM = Telegram()


async def identify(server: str, token: str) -> Bot:
    if not re.fullmatch(r"[\w:-]{1,200}", token, re.ASCII):
        raise Invalid("That is not a bot token. @BotFather gives one like 123456:ABC-def.")
    bot = Bot(server=server, token=token)
    me = await call(bot, "getMe")
    bot.user_id, bot.name = str(me["id"]), me["username"]
    menu = [{"command": name, "description": words} for name, words in MENU.items()]
    with suppress(NoAnswer, Refused):
        await call(bot, "setMyCommands", commands=menu)
    return bot


async def find_chat(bot: Bot, typed: str) -> tuple[str, str]:
    """Return a group's id and title, given its id or @name. The title is "" if an id was given."""
    if re.fullmatch(r"-[0-9]{1,19}", typed):
        return str(int(typed)), ""
    if not re.fullmatch(r"@\w{1,64}", typed):
        raise Invalid(
            f"{quote(typed)} is not a group. Give its id, which starts with a minus, or its @name. "
            "A private chat needs only a link."
        )
    chat = await call(bot, "getChat", chat_id=typed)
    return str(chat["id"]), chat.get("title", "")


async def _member(bot: Bot, room: Room, user_id: str) -> Json:
    return dict(await call(bot, "getChatMember", chat_id=int(room.room_id), user_id=int(user_id)))
