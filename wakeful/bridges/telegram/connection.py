"""Polls Telegram's getUpdates. No offset is stored, since a repeat is recognised by its id."""

import asyncio
import logging
import re
import time
from contextlib import suppress
from functools import partial
from typing import Any

from wakeful.bridges import buttons, inbox, rooms
from wakeful.bridges.base import (
    CaughtUp,
    Connection,
    Gone,
    Json,
    NoAnswer,
    Outage,
    Refused,
    Service,
)
from wakeful.bridges.http import request
from wakeful.bridges.models import Bot, Delivery
from wakeful.bridges.telegram import content
from wakeful.db.connections import in_thread
from wakeful.errors import quote

logger = logging.getLogger(__name__)

GONE = re.compile(
    "bot was (kicked|blocked)|bot is not a member|user is deactivated|chat (not found|was deleted)"
)

WANTED = ["message", "edited_message", "callback_query", "my_chat_member", "chat_member"]
PAGE, WAIT_SECONDS, LEAST_SECONDS = 100, 20, 0.25
REPEAT = "\n<i>(This may be a repeat.)</i>"
ANONYMOUS = "That was sent as the group or as a channel. Send it from your own account."


class Moved(Refused):
    """A group has become a supergroup, with a new id."""

    def __init__(self, new_id: object) -> None:
        super().__init__("The group has a new id.")
        self.new_id = str(new_id)


async def call(bot: Bot, method: str, **arguments: Any) -> Any:
    url, seconds = f"{bot.server}/bot{bot.token}/{method}", 20 + arguments.get("timeout", 0)
    status, body, wait = await request("Telegram", "POST", url, seconds, json=arguments)
    if body.get("ok"):
        return body.get("result")
    told = str(body.get("description", "")).replace(bot.token, "…")
    reason, more = f"Telegram answered {status}: {quote(told, 200)}.", body.get("parameters") or {}
    if status == 429:
        raise NoAnswer(reason, more.get("retry_after") or wait, is_surely_undone=True)
    if "migrate_to_chat_id" in more:
        raise Moved(more["migrate_to_chat_id"])
    if status in (401, 404) and told:
        advice = "Check the token, and run `wakeful telegram login`."
        raise NoAnswer(f"{reason} {advice}", 5, is_surely_undone=True)
    if status == 409:
        raise NoAnswer(f"{reason} Another program reads this bot, or it has a webhook.", 5)
    if status in (400, 403) and GONE.search(told):
        raise Gone(reason)
    # An error without Telegram's description comes from a proxy.
    raise Refused(reason) if 400 <= status < 500 and told else Outage(reason)


def is_gone(member: Json) -> bool:
    return member["status"] in ("left", "kicked") or member.get("is_member") is False


class TelegramConnection(Connection):
    def __init__(self, bot: Bot, service: Service) -> None:
        super().__init__(bot)
        self.service = service

    async def listen(self, caught_up: CaughtUp) -> None:
        """Poll forever. Send an offset only to confirm a page: ids restart after an idle week."""
        asked: Json = {"timeout": 0}
        while True:
            began = time.monotonic()
            updates = await call(self.bot, "getUpdates", allowed_updates=WANTED, **asked)
            for update in updates:
                with inbox.passing_over("telegram", update["update_id"]):
                    await self._take(update)
            asked = {"offset": updates[-1]["update_id"] + 1} if updates else {}
            asked["timeout"] = WAIT_SECONDS if len(updates) < PAGE else 0
            if len(updates) < PAGE:
                await caught_up("")
            if not updates:  # Avoid a busy loop if the server ignores the timeout.
                await asyncio.sleep(began + LEAST_SECONDS - time.monotonic())

    async def send(self, delivery: Delivery) -> str:
        """Send a delivery. Mark a retry as a possible repeat, since Telegram can't be asked."""
        message, room_id = dict(delivery.content or {}), delivery.room.room_id
        message["text"] += REPEAT if delivery.may_have_arrived else ""
        try:
            return str((await self._send(room_id, message))["message_id"])
        except Moved as moved:
            await in_thread(partial(rooms.move, self.service, room_id, moved.new_id))
            raise NoAnswer(str(moved), 1, is_surely_undone=True) from None

    async def set_typing(self, room_id: str, is_typing: bool) -> None:
        if is_typing:
            await call(self.bot, "sendChatAction", chat_id=int(room_id), action="typing")

    async def _send(self, room_id: str, message: Json) -> Json:
        try:
            return dict(await call(self.bot, "sendMessage", chat_id=int(room_id), **message))
        except Refused as refusal:
            if "thread not found" not in str(refusal) and "TOPIC_" not in str(refusal):
                raise
        message.pop("message_thread_id", None)  # The topic is closed or deleted.
        return dict(await call(self.bot, "sendMessage", chat_id=int(room_id), **message))

    async def _take(self, update: Json) -> None:
        match update:
            case {"callback_query": press}:
                await self._press(press)
            case {"my_chat_member": change}:
                await self._follow_the_bot(change)
            case {"chat_member": change} if is_gone(member := change["new_chat_member"]):
                await self._depart(change, f"update {update['update_id']}", member["user"])
            case {"message": {"left_chat_member": user} as message}:
                await self._depart(message, str(message["message_id"]), user)
            case {"message": {"migrate_to_chat_id": new, "chat": {"id": old}}} | {
                "message": {"migrate_from_chat_id": old, "chat": {"id": new}}
            }:
                await in_thread(partial(rooms.move, self.service, str(old), str(new)))
            case {"message": message} | {"edited_message": message}:
                await self._hear(message, is_an_edit="edited_message" in update)

    async def _hear(self, message: Json, is_an_edit: bool) -> None:
        said = content.said_in(message, self.bot, is_an_edit)
        if not said:
            return
        # Answer an anonymous sender only in a chat that the bot works in.
        if "sender_chat" in message:
            room = await in_thread(partial(rooms.find, self.service, said.room_id))
            aside = room and ANONYMOUS
        else:
            aside = await in_thread(partial(inbox.take, self.service, said))
        if aside:
            with suppress(NoAnswer, Refused):
                words = {"text": content.HTML.render(aside), "parse_mode": "HTML"}
                await self._send(said.room_id, words)

    async def _follow_the_bot(self, change: Json) -> None:
        """Close a room that the bot was removed from. In a private chat, blocking it counts too."""
        room_id = str(change["chat"]["id"])
        if is_gone(change["new_chat_member"]):
            await in_thread(partial(rooms.close, self.service, room_id, content.time_of(change)))
        elif change["chat"]["type"] != "private":
            logger.info("The bot is in a Telegram group", extra={"ids": {"chat": room_id}})

    async def _depart(self, news: Json, event_id: str, user: Json) -> None:
        ids = str(news["chat"]["id"]), event_id, str(user["id"])
        await in_thread(partial(inbox.take_departure, self.service, *ids))

    async def _press(self, press: Json) -> None:
        user_id, data = str(press["from"]["id"]), str(press.get("data", ""))
        pressed = await in_thread(partial(buttons.press, self.service, user_id, data))
        if not pressed:
            return
        answer = {"text": pressed.text.replace("`", "")[:200], "show_alert": not pressed.has_worked}
        with suppress(NoAnswer, Refused):
            await call(self.bot, "answerCallbackQuery", callback_query_id=press["id"], **answer)
        if pressed.has_worked and "message_id" in (message := press.get("message") or {}):
            which = {"chat_id": message["chat"]["id"], "message_id": message["message_id"]}
            with suppress(NoAnswer, Refused):
                none: Json = {"inline_keyboard": []}
                await call(self.bot, "editMessageReplyMarkup", reply_markup=none, **which)
