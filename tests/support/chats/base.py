import math
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from tests.support.clients import eventually
from tests.support.sites import WAKEFUL
from tests.support.webhooks import Answer, Receiver


@dataclass
class Heard:
    id: str
    room: str
    text: str
    thread: str | None = None
    buttons: dict = field(default_factory=dict)
    raw: dict = field(default_factory=dict)


class StandIn(Receiver):
    """Plays a service's API. `meddle` may change what becomes of a request that sends a message."""

    def __init__(self, requests):
        """Each request is added to `requests`, to be checked against the service's spec."""
        super().__init__()
        self.answers, self.requests, self.ids = [self._answer], requests, count(1000)
        self.sent, self.asides, self.members, self.methods = [], [], {}, []
        self.meddle = lambda forward: forward()
        self.minute, self.made, self.limited = 60, defaultdict(list), 0
        """A test may make the minute of the rate limits shorter."""
        self.gone, self.down_until = set(), 0

    def _answer(self, call):
        method, arguments = self.read(call)
        self.requests.append((self.name, method, arguments))
        self.methods.append(method)

        def forward():
            if time.monotonic() < self.down_until and method == self.sends:
                return Answer(502, b"<html>Bad Gateway</html>")
            if refusal := self._past_its_limit(method, arguments) or self.if_gone(arguments):
                return refusal
            answer = self.carry_out(method, arguments)
            return answer if isinstance(answer, Answer) else Answer(200, {"ok": True, **answer})

        return self.meddle(forward) if method == self.sends else forward()

    def _past_its_limit(self, method, arguments):
        """`limits` has the calls of a minute: for sending in each room, and otherwise in all."""
        room = arguments.get("channel") or arguments.get("chat_id")
        now, made = time.monotonic(), self.made[method, method == self.sends and room]
        made[:] = [at for at in made if at > now - self.minute]
        if len(made) >= self.limits.get(method, math.inf):
            self.limited += 1
            return self.busy(math.ceil(made[0] + self.minute - now))
        return made.append(now)

    def carry_out(self, method, arguments):
        play = getattr(self, "on_" + method.replace(".", "_"), lambda **arguments: {})
        return play(**arguments)

    def log_in(self, site):
        command = [WAKEFUL, self.name, "login", "--server", self.url]
        subprocess.run(command, env=site.env, input=self.tokens.encode(), check=True)

    def heard(self, text, room=None):
        return [each for each in self.sent if text in each.text and room in (None, each.room)]

    def hears(self, text, room=None):
        return eventually(lambda: self.heard(text, room))[-1]
