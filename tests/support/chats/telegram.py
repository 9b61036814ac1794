"""Telegram's Bot API, with its redelivery, its limits and its default privacy in groups."""

import re
import time
from threading import Condition
from xml.etree import ElementTree

from tests.support.chats.base import Heard, StandIn
from tests.support.webhooks import Answer

TOKEN = "123456:SECRET-token"
BOT = {"id": 123456, "is_bot": True, "first_name": "Wakeful", "username": "WakeBot"}
TAGS = {"p", "b", "strong", "i", "em", "s", "code", "pre", "a", "blockquote"}


def refusal(status, description, **parameters):
    return Answer(status, {"ok": False, "description": description, "parameters": parameters})


class Telegram(StandIn):
    name, tokens, sends, link = "telegram", f"{TOKEN}\r\n", "sendMessage", "/link"
    group = "-100123"
    repeats = 1
    limits = {"sendMessage": 20}

    def __init__(self, requests):
        self.updates, self.news, self.is_admin, self.moved = [], Condition(), True, {}
        super().__init__(requests)

    def read(self, call):
        token, method = re.fullmatch(r"/bot(.*)/(\w+)", call.path).groups()
        assert token == TOKEN
        return method, call.json

    def if_gone(self, arguments):
        is_gone = str(arguments.get("chat_id")) in self.gone
        return is_gone and refusal(403, "Forbidden: bot was kicked from the supergroup chat")

    def on_getMe(self):
        return {"result": BOT}

    def on_getUpdates(self, timeout, allowed_updates, offset=0):
        with self.news:
            self.updates = [each for each in self.updates if each["update_id"] >= offset]
            self.news.wait_for(lambda: self.updates, min(timeout, 1))
            return {"result": self.updates[:100]}

    def on_sendMessage(self, chat_id, text, **more):
        html = ElementTree.fromstring(f"<p>{text}</p>")
        plain = "".join(html.itertext())
        if {each.tag for each in html.iter()} - TAGS or len(plain.encode("utf-16-le")) > 8192:
            return refusal(400, "Bad Request: can't parse entities, or too long")
        if new := self.moved.get(str(chat_id)):
            return refusal(400, "Bad Request: upgraded", migrate_to_chat_id=int(new))
        thread = more.get("message_thread_id") or more.get("reply_parameters", {}).get("message_id")
        rows = more.get("reply_markup", {}).get("inline_keyboard", [])
        buttons = {each["text"]: each["callback_data"] for row in rows for each in row}
        assert all(len(data.encode()) <= 64 for data in buttons.values())
        id = next(self.ids)
        self.sent.append(Heard(id, str(chat_id), plain, thread, buttons, {"text": text, **more}))
        return {"result": {"message_id": id}}

    def on_editMessageReplyMarkup(self, message_id, **more):
        next(each for each in self.sent if each.id == message_id).buttons = {}
        return {}

    def on_answerCallbackQuery(self, text, **more):
        self.asides.append(text)
        return {}

    def on_getChatMember(self, chat_id, user_id):
        if user_id == BOT["id"]:
            return {"result": {"status": "administrator" if self.is_admin else "member"}}
        is_there = str(user_id) in self.members.get(str(chat_id), ())
        return {"result": {"status": "member" if is_there else "left"}}

    def busy(self, seconds):
        return refusal(429, "Too Many Requests", retry_after=seconds)

    def user(self, name):
        return str(int.from_bytes(name.encode()[:4]))

    def private(self, name):
        return self.user(name)

    def command(self, text):
        return (
            re.sub(r"^!(\w+)", r"/\1@wakebot", text) if text[0] == "!" else f"/ask@WakeBot {text}"
        )

    def push(self, **update):
        with self.news:
            self.updates.append({"update_id": next(self.ids), **update})
            self.news.notify_all()

    def say(self, name, room, text, thread=None, ago=0, **more):
        self.members.setdefault(room, set()).add(self.user(name))
        if thread:
            sender = BOT if any(each.id == thread for each in self.sent) else {"id": 1}
            more["reply_to_message"] = {"message_id": thread, "from": sender}
        self.push(message=(message := self._message(name, room, ago) | {"text": text, **more}))
        return message["message_id"]

    def say_a_link(self, name, room, before, label, address):
        before = self.command(before)
        at = {"offset": len(before.encode("utf-16-le")) // 2, "length": len(label)}
        self.say(name, room, before + label, entities=[{"type": "text_link", "url": address, **at}])

    def send_a_file(self, name, room):
        self.push(message=self._message(name, room) | {"sticker": {}})

    def edit(self, name, room, id, text):
        self.push(edited_message=self._message(name, room) | {"message_id": id, "text": text})

    def press(self, name, heard, data):
        message = {"message_id": heard.id, "chat": {"id": int(heard.room)}}
        sender = {"id": int(self.user(name))}
        self.push(callback_query={"id": "7", "from": sender, "message": message, "data": data})

    def leave(self, name, room, is_seen=True):
        self.members[room].remove(self.user(name))
        if is_seen:
            message = self._message(name, room)
            self.push(message=message | {"left_chat_member": message["from"]})

    def put_out(self, room, is_seen=True):
        """Telegram forgets an update after a day."""
        if not is_seen:
            self.gone.add(room)
            return
        member = {"user": BOT, "status": "kicked"}
        self.push(my_chat_member=self._message("ada", room) | {"new_chat_member": member})

    def _message(self, name, room, ago=0):
        chat = {"type": "supergroup", "title": "Ops"} if room[0] == "-" else {"type": "private"}
        return {
            "message_id": next(self.ids),
            "from": {"id": int(self.user(name)), "is_bot": False},
            "chat": {"id": int(room), **chat},
            "date": int(time.time() - ago),
        }
