"""A real HTTP server on loopback that plays an agent."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


@dataclass
class Answer:
    status: int = 200
    body: object = field(default_factory=lambda: {"reply": "Done"})
    headers: dict = field(default_factory=dict)


HANG, HANG_UP = "hang", "hang up"


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes
    method: str

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Gives its `answers` in turn, then the last for ever. One may be a function of the call."""

    request_queue_size = 256

    def __init__(self, listening=None, keeps_connections=False):
        """`listening` is a socket to serve instead of a new one."""
        super().__init__(("127.0.0.1", 0), KeepingHandler if keeps_connections else Handler)
        if listening:
            self.socket.close()
            self.socket = listening
        self.url = "http://{}:{}/".format(*self.socket.getsockname())
        self.calls, self.answers, self.closing = [], [Answer()], Event()
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call, answers = Call(self.path, dict(self.headers), body, self.command), self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self.server.calls.append(call)
        answer = answer(call) if callable(answer) else answer
        self.close_connection |= answer in (HANG, HANG_UP)
        if answer == HANG:
            self.server.closing.wait()
        elif answer != HANG_UP:
            with suppress(ConnectionError):
                self.give(answer)

    do_GET = do_PUT = do_POST

    def give(self, answer):
        is_raw = isinstance(answer.body, bytes)
        body = answer.body if is_raw else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        kind = "text/plain" if is_raw else "application/json"
        for name, value in {"Content-Type": kind, **answer.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class KeepingHandler(Handler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()
