"""A webhook agent. It checks the signature, and sets itself a reminder when asked to follow up.

wakeful agent add hook --webhook http://127.0.0.1:8100/ --autonomy --join general
WEBHOOK_SECRET=whsec_… python examples/webhook.py 8100
"""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

from standardwebhooks import Webhook, WebhookVerificationError


def answer(brief: dict) -> str:
    if brief["triggered_by"] == "chat" and "follow up" in brief["message"].lower():
        return f"I will look again at {remind_me(brief)['local_time']}."
    return f"Woken by {brief['triggered_by']}: {brief['message']}"


def remind_me(brief: dict) -> dict:
    request = Request(
        f"{brief['url']}/api/agents/{brief['agent']}/reminders",
        json.dumps({"message": "Look again.", "delay_seconds": 7200}).encode(),
        # A run may be repeated, always with the same id: as a key, it keeps this to one reminder.
        {"Authorization": f"Bearer {brief['token']}", "Idempotency-Key": brief["id"]},
    )
    with urlopen(request) as response:
        return json.load(response)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            brief = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            return self.send_error(401)
        reply = json.dumps({"reply": answer(brief)}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(reply)
        return None


webhook = Webhook(os.environ["WEBHOOK_SECRET"])
server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(f"Listening on http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
