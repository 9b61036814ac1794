"""Slack's Web API and Socket Mode. What is said while no socket is open is only in the history."""

import asyncio
import json
import socket
import time
from threading import Thread
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

from aiohttp import web

from tests.support.chats.base import Heard, StandIn
from tests.support.webhooks import Answer

BOT, TOKEN, SOCKET_TOKEN = "UBOT", "xoxb-SECRET", "xapp-SECRET"
TEXTS = {"channel", "text", "ts", "thread_ts", "oldest", "user", "parse", "cursor", "types"}
PAGE = 40


class Slack(StandIn):
    name, tokens, sends = "slack", f"{SOCKET_TOKEN}\n\n {TOKEN}\n", "chat.postMessage"
    group, link = "C123", "!link"
    repeats = 0
    limits = {
        **dict.fromkeys(["conversations.history", "conversations.replies"], 50),
        "conversations.members": 100,
        "chat.postMessage": 60,
    }

    def __init__(self, requests, tls=None):
        self.history, self.socket_mode = [], SocketMode(tls)
        super().__init__(requests)

    def server_close(self):
        self.socket_mode.close()
        super().server_close()

    def read(self, call):
        method = call.path.removeprefix("/api/")
        token = SOCKET_TOKEN if method.startswith("apps.") else TOKEN
        assert call.headers["Authorization"] == f"Bearer {token}"
        form = parse_qsl(call.body.decode())
        return method, {name: text if name in TEXTS else json.loads(text) for name, text in form}

    def if_gone(self, arguments):
        if arguments.get("channel") in self.gone:
            return Answer(200, {"ok": False, "error": "channel_not_found"})
        if (arguments.get("thread_ts") or arguments.get("ts")) in self.gone:
            return Answer(200, {"ok": False, "error": "thread_not_found"})
        return None

    def on_auth_test(self):
        return {"user_id": BOT, "user": "wakeful"}

    def on_apps_connections_open(self):
        return {"url": self.socket_mode.url}

    def on_chat_postMessage(self, channel, text, **more):
        sections = [each["text"]["text"] for each in more.get("blocks", ()) if "text" in each]
        if len(text) > 4000 or any(len(each) > 3000 for each in sections):
            return {"ok": False, "error": "invalid_blocks"}
        message = self._keep(channel, BOT, text, more.get("thread_ts"), bot_id="B1", **more)
        self.note(message)
        return {"ts": message["ts"]}

    def note(self, message):
        row = message.get("blocks", [{}])[-1].get("elements", ())
        buttons = {each["text"]["text"]: each["value"] for each in row}
        where = message["ts"], message["channel"], message["text"], message.get("thread_ts")
        self.sent.append(Heard(*where, buttons, message))
        self.socket_mode.send(event=message)

    def on_chat_update(self, ts, **more):
        next(each for each in self.sent if each.id == ts).buttons = {}
        return {}

    def on_chat_postEphemeral(self, text, **more):
        self.asides.append(text)
        return {}

    def on_conversations_history(self, channel, **more):
        here = [each for each in self.history if each["channel"] == channel]
        return self._page([each for each in here[::-1] if "thread_ts" not in each], **more)

    def on_conversations_replies(self, channel, ts, **more):
        return self._page([e for e in self.history if ts in (e["ts"], e.get("thread_ts"))], **more)

    def on_conversations_members(self, channel, **more):
        return {"members": sorted(self.members.get(channel, ()))}

    def on_conversations_info(self, channel):
        return {"channel": {"id": channel, "name": "ops"}}

    def on_conversations_list(self, **more):
        return {"channels": [{"id": self.group, "name": "ops"}]}

    def on_users_info(self, user):
        return {"user": {"name": user[1:].lower(), "tz": "Asia/Tokyo"}}

    def on_usergroups_list(self):
        return {"usergroups": [{"id": "S1", "handle": "ops"}]}

    def busy(self, seconds):
        return Answer(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": seconds})

    def user(self, name):
        return f"U{name.upper()}"

    def private(self, name):
        return f"D{name.upper()}"

    def command(self, text):
        return escape(text)

    def say(self, name, room, text, thread=None, ago=0):
        self.members.setdefault(room, set()).add(self.user(name))
        message = self._keep(room, self.user(name), text, thread, ago)
        for _ in range(2):  # Slack may send an event again.
            self.socket_mode.send(event=message)
        return message["ts"]

    def say_a_link(self, name, room, before, label, address):
        self.say(name, room, f"{escape(before)}<{escape(address)}|{label}>")

    def send_a_file(self, name, room):
        file = self._keep(room, self.user(name), "", None, subtype="file_share", files=[{}])
        self.socket_mode.send(event=file)

    def edit(self, name, room, id, text):
        new = {"user": self.user(name), "text": text, "ts": id, "edited": {"ts": "1"}}
        change = {"type": "message", "subtype": "message_changed", "channel": room, "ts": "2.0"}
        self.socket_mode.send(event=change | {"message": new, "previous_message": {"text": "x"}})

    def press(self, name, heard, data):
        where = {"user": {"id": self.user(name)}, "channel": {"id": heard.room}}
        self.socket_mode.send(
            type="block_actions", actions=[{"value": data}], message=heard.raw, **where
        )

    def leave(self, name, room, is_seen=True):
        self.members[room].remove(user := self.user(name))
        if is_seen:
            event = {"type": "member_left_channel", "user": user, "channel": room}
            self.socket_mode.send(event=event, event_id=f"Ev{next(self.ids)}")

    def put_out(self, room, is_seen=True):
        if is_seen:
            self.socket_mode.send(event={"type": "channel_left", "channel": room})
        else:
            self.gone.add(room)

    def _keep(self, channel, user, text, thread, ago=0, **more):
        message = {"type": "message", "channel": channel, "user": user, "text": text, **more}
        message["ts"] = f"{time.time() - ago:.6f}"
        for root in (each for each in self.history if each["ts"] == thread):
            root["latest_reply"] = message["ts"]
            message |= {"thread_ts": thread, "parent_user_id": root["user"]}
        self.history.append(message)
        return message

    def _page(self, messages, limit, oldest="0", cursor="0", include_all_metadata=False):
        hidden = {"channel"} if include_all_metadata else {"channel", "metadata"}
        newer = [each for each in messages if float(each["ts"]) > float(oldest)][int(cursor) :]
        page = [{name: each[name] for name in each.keys() - hidden} for each in newer[:PAGE]]
        further = str(int(cursor) + PAGE) if newer[PAGE:] else ""
        return {"messages": page, "response_metadata": {"next_cursor": further}}


class SocketMode:
    def __init__(self, tls):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"ws{'s' * bool(tls)}://127.0.0.1:{listener.getsockname()[1]}/link?ticket=SECRET"
        self.open, self.unacknowledged, self.loop = [], set(), asyncio.new_event_loop()
        self.callers = set()
        self.thread = Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self._do(self._start(listener, tls))

    def send(self, **payload):
        self.unacknowledged.add(id := str(time.monotonic_ns()))
        self.send_raw({"envelope_id": id, "payload": payload})

    def send_raw(self, envelope):
        for each in self.open[-1:]:
            self.loop.call_soon_threadsafe(each.put_nowait, json.dumps(envelope))

    def close(self):
        self._do(self.runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(30)

    async def _start(self, listener, tls):
        self.runner = web.ServerRunner(web.Server(self._serve), shutdown_timeout=0.1)
        await self.runner.setup()
        await web.SockSite(self.runner, listener, ssl_context=tls).start()

    async def _serve(self, request):
        async def write():
            while True:
                await connection.send_str(await outgoing.get())

        self.callers.add(request.remote)
        await (connection := web.WebSocketResponse()).prepare(request)
        (outgoing := asyncio.Queue()).put_nowait('{"type": "hello"}')
        self.open.append(outgoing)
        writing = asyncio.create_task(write())
        try:
            async for frame in connection:
                self.unacknowledged.discard(frame.json()["envelope_id"])
        finally:
            self.open.remove(outgoing)
            writing.cancel()
            await asyncio.gather(writing, return_exceptions=True)
        return connection
