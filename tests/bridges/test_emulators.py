"""The bridges against third-party emulators of Telegram and Slack, and the manual's steps."""

import json
import re
import subprocess

import httpx2
import pytest

from tests.bridges.conftest import STAND_INS
from tests.support.chats import slack, specs
from tests.support.chats.telegram import TOKEN
from tests.support.clients import eventually
from tests.support.sites import ROOT, WAKEFUL, free_port
from tests.support.webhooks import HANG_UP, Answer

TELEGRAM = """
const { TelegramServer } = require("%s/telegram-test-api/lib/telegramServer");
new TelegramServer({ port: %d, host: "127.0.0.1", storeTimeout: 600 })
  .start().then(() => console.log("Up"));
"""
SLACK = """
const server = require("http").Server.prototype, listen = server.listen;
server.listen = function (port) {
  return listen.call(this, port, "127.0.0.1", () => console.log("Up"));
};
import("%s/emulate/dist/api.js")
  .then((e) => e.createEmulator({ service: "slack", port: %d, seed: %s }));
"""


@pytest.fixture
def served(site, owner, agent, receiver):
    agent("ops", webhook_url=receiver.url)
    receiver.answers = [Answer(200, {"reply": "It is **fine**"})]
    site.serve()
    return site


def test_telegram(peers, served):
    def post(path, **body):
        return httpx2.post(f"{url}/{path}", json=body).json()["result"]

    def say(text, chat=None, **more):
        chat = chat or {"id": 42, "type": "private"}
        post("sendMessage", botToken=TOKEN, chat=chat, text=text, date=1.8e12, **sender, **more)

    def hears(text, chat=42):
        def found():
            history = post("getUpdatesHistory", token=TOKEN)
            ours = [each for each in history if each.get("message", {}).get("chat_id") == chat]
            return [each["message"] for each in ours if text in each["message"]["text"]]

        return eventually(found)[-1]

    url, sender = f"http://127.0.0.1:{(port := free_port())}", {"from": {"id": 42}}
    served.start("node", "-e", TELEGRAM % (peers, port)).wait_for("Up")
    served.start("sh", "-c", f"echo {TOKEN} | {WAKEFUL} telegram login --server {url}").wait()
    say(f"/link {served.run('telegram', 'link', 'owner')}")
    say("remind me in 1 second to stretch")
    ((done, _),) = hears("[Schedule")["reply_markup"]["inline_keyboard"]
    post("sendCallback", botToken=TOKEN, data=done["callback_data"], message={}, **sender)
    hears("Marked done")

    served.run("telegram", "allow", "-100", "--agent", "ops")
    topic = {"message_thread_id": 7, "is_topic_message": True}
    say("/schedule@TestNameBot in 1 second @ops look", {"id": -100, "type": "supergroup"}, **topic)
    answer = hears("It is <strong>fine</strong>", -100)
    assert (answer["chat_id"], answer["message_thread_id"]) == (-100, 7)


class Emulated(slack.Slack):
    """Forwards Web API calls to the emulator, and adds Socket Mode, which the emulator lacks."""

    def web(self, method, token=slack.TOKEN, **arguments):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.post(f"{self.upstream}/api/{method}", json=arguments, headers=headers).json()

    def carry_out(self, method, arguments):
        if method.startswith("apps."):
            return super().carry_out(method, arguments)
        form = {n: v if isinstance(v, str) else json.dumps(v) for n, v in arguments.items()}
        headers = {"Authorization": f"Bearer {slack.TOKEN}"}
        return httpx2.post(f"{self.upstream}/api/{method}", data=form, headers=headers).json()

    def say(self, channel, text, **more):
        message = self.web("chat.postMessage", "xoxp-ada", channel=channel, text=text, **more)
        self.socket_mode.send(event=message["message"] | {"channel": channel})
        return message["ts"]


def test_slack(peers, served, requests):
    def replies(text):
        messages = chat.web("conversations.replies", channel=here, ts=root)["messages"]
        return [each for each in messages if text in each["text"]]

    tokens = [{"token": slack.TOKEN, "user": "wakeful"}, {"token": "xoxp-ada", "user": "ada"}]
    users = [{"name": each["user"]} for each in tokens]
    seed = {"slack": {"users": users, "channels": [{"name": "ops"}], "tokens": tokens}}
    served.start("node", "-e", SLACK % (peers, port := free_port(), json.dumps(seed))).wait_for(
        "Up"
    )
    with Emulated(requests) as chat:
        chat.upstream = f"http://127.0.0.1:{port}"
        chat.log_in(served)
        here = served.run("slack", "allow", "#ops", "--agent", "ops").split()[1].rstrip(",")
        eventually(lambda: chat.socket_mode.open)
        root = chat.say(here, f"!link {served.run('slack', 'link', 'owner')}")
        # Drop every response, so the bridge must find each sent message by its metadata.
        chat.meddle = lambda forward: (forward(), HANG_UP)[1]
        chat.say(here, "!schedule in 1 second @ops look", thread_ts=root)
        eventually(lambda: replies("It is *fine*"))
        assert [len(replies(text)) for text in ("Scheduled", "[Schedule")] == [1, 1]
        assert replies("[Schedule")[0]["blocks"][1]["type"] == "actions"


def test_request_that_departs_from_a_spec_is_found(peers, tmp_path):
    wrong = [("telegram", "sendMessage", {"chat_id": 1, "text": "a", "silent": True})]
    wrong += [("slack", "chat.postMessage", {"channel": 5, "text": "a"})]
    assert "Found 2 errors" in specs.faults_of(wrong, peers, tmp_path)


@pytest.mark.parametrize("service", STAND_INS)
def test_task_page(peers, new_site, service, requests):
    """Run the manual's commands against a fake service, and send its example messages."""
    page = (ROOT / f"docs/{service}.md").read_text()
    new_site.run("agent", "add", "echo", "--command", "python3 examples/echo.py", "--autonomy")
    new_site.serve()
    with STAND_INS[service](requests) as chat:
        for line in re.findall(r"```sh\s+(.*?)\s+```", page, re.DOTALL):
            line = line.replace("login", f"login --server {chat.url}")
            options = {"env": new_site.env, "input": chat.tokens, "text": True}
            printed = subprocess.check_output(["sh", "-c", line], **options)
            if " link " in line:
                eventually(
                    lambda: httpx2.get(f"{new_site.url}/health").json()[service] == "connected"
                )
                chat.say("ada", chat.private("ada"), f"{chat.link} {printed}")
                chat.hears("Hello, owner")
        chat.say("ada", chat.private("ada"), re.search("`(remind me .*?)`", page)[1])
        command = re.search("`([!/]schedule.*?)`", page)[1].replace("YOUR_BOT", "WakeBot")
        chat.say("ada", chat.group, command)
        assert (
            chat.hears("Scheduled", chat.private("ada")).id != chat.hears("backups", chat.group).id
        )
