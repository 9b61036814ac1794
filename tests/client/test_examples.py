"""The example products, with their real libraries and a scripted model."""

import json
import os
import re
import signal
import subprocess
from datetime import timedelta
from threading import Event

import pytest
from django.db.models import F
from django.utils import timezone

from tests.support.clients import eventually
from tests.support.sites import ROOT
from tests.support.webhooks import Answer
from wakeful.conversations.models import Execution
from wakeful.wakeups.models import Wakeup
from wakeful.wakeups.signals import pollers


def model(call):
    """It calls the tool that the user asks for, and otherwise repeats what it was last told."""
    last = call.json["messages"][-1]
    text = last["content"] if isinstance(last["content"], str) else json.dumps(last["content"])
    message = {"role": "assistant", "content": " ".join(text.split())}
    if last["role"] == "user" and not text.startswith("This is due"):
        asked = {"name": "list_reminders", "arguments": "{}"}
        if text.startswith("Remind me to "):
            fields = {"message": text.removeprefix("Remind me to "), "delay_seconds": 3600}
            if "at 9" in text:
                fields = {"message": fields["message"], "fire_at": "in 3 days at 9am"}
            asked = {"name": "set_reminder", "arguments": json.dumps(fields)}
        assert asked["name"] in [each["function"]["name"] for each in call.json["tools"]]
        message |= {
            "content": None,
            "tool_calls": [{"id": "1", "type": "function", "function": asked}],
        }
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return Answer(
        body={
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [choice],
        }
    )


@pytest.fixture
def python():
    if not (python := os.environ.get("PRODUCTS_PYTHON")):
        pytest.skip("needs pydantic-ai and the OpenAI Agents SDK: set PRODUCTS_PYTHON")
    return python


@pytest.mark.parametrize("example", ["on_pydantic_ai.py", "on_openai_agents.py"])
def test_each_user_gets_each_reminder_once(python, site, owner, bot, receiver, example):
    def start():
        return site.start(python, ROOT / "examples/products" / example, stdin=subprocess.PIPE)

    def ask(user, text, zone="Europe/Berlin"):
        before = product.log.count(f"{user}: ")
        product.stdin.write(f"{user} {zone} {text}\n".encode()), product.stdin.flush()
        return eventually(lambda: re.findall(f"{user}: (.*)\n", product.log)[before:])[0]

    def comes_due(user):
        (reminder,) = bot.get(f"reminders?conversation_key={user}")
        past = dict.fromkeys(["rule_at", "due_at", "look_at"], timezone.now())
        Wakeup.objects.filter(pk=reminder["id"]).update(**past), pollers.notify()
        return reminder

    def is_told(reminder):
        return eventually(lambda: bot.again(reminder)["last_result"]) == "succeeded"

    owner.patch("agents/bot", {"defaults": {"follow_zone": True}, "user_daily_budget_usd": 0.01})
    receiver.answers = [model]
    site.serve()
    site.env |= {"OPENAI_BASE_URL": receiver.url, "OPENAI_API_KEY": "unused"}
    site.set(URL=site.url, TOKEN=bot.key)
    first = product = start()
    assert "feed the cat" in ask("bob", "Remind me to feed the cat")
    assert "pills" in ask("alice", "Remind me to take pills at 9")

    # Alice flies east and then west.
    for zone, offset in (("Asia/Tokyo", "+09:00"), ("America/Phoenix", "-07:00")):
        listed = ask("alice", "What have I set?", zone)
        assert (f"T09:00:00{offset}" in listed, "cat" in listed) == (True, False)

    # The model is down, and the run's row says that it has been for 20 minutes.
    receiver.answers = [Answer(503, headers={"retry-after-ms": "1"})]
    pills = comes_due("alice")
    for attempt, minutes in ((1, 20), (2, 0)):
        waiting = Execution.objects.put_off().filter(attempt=attempt)
        eventually(waiting.exists)
        receiver.answers = receiver.answers if minutes else [model]
        waiting.update(first_tried_at=F("first_tried_at") - timedelta(minutes=minutes))
        owner.post(f"executions/{waiting.get().id}/retry", None, 200)
    assert is_told(pills)

    # A deploy comes while the model thinks about Bob's.
    is_thinking, may_answer = Event(), Event()
    receiver.answers = [lambda call: (is_thinking.set(), may_answer.wait(30), model(call))[-1]]
    cat = comes_due("bob")
    assert is_thinking.wait(30)
    product.terminate(), may_answer.set()
    assert (is_told(cat), product.wait(30)) == (True, -signal.SIGTERM)

    # Alice has spent her share, so hers waits until she has more, and Carol's does not.
    product = start()
    ask("alice", "Remind me to water the fern"), ask("carol", "Remind me to stretch")
    fern = comes_due("alice")
    assert (is_told(comes_due("carol")), "budget" in str(bot.again(fern)["warnings"])) == (
        True,
        True,
    )
    bot.patch("agents/me", {"user_daily_budget_usd": 1})
    assert is_told(fern)
    assert re.findall(r"(\w+): This is due: (\w+)", first.log + product.log) == [
        *(("alice", "take"), ("bob", "feed"), ("carol", "stretch"), ("alice", "water"))
    ]


def test_worker_in_typescript_tells_each_once_and_ends_at_a_deploy(site, bot, tmp_path):
    if not (peers := os.environ.get("CHAT_PEERS")):
        pytest.skip("needs TypeScript and Node's types: set CHAT_PEERS")
    strictly = "--strict", "--module", "nodenext", "--types", "node", "--skipLibCheck"
    places = "--typeRoots", f"{peers}/@types", "--outDir", tmp_path
    source = ROOT / "examples/products/worker.ts"
    subprocess.run([f"{peers}/.bin/tsc", *strictly, *places, source], check=True)
    site.serve(), site.set(URL=site.url, TOKEN=bot.key)
    worker = site.start("node", tmp_path / "worker.js")
    reminders = [bot.steer(bot.set(user), "run") for user in ("a", "b")]
    eventually(lambda: all(bot.again(each)["last_result"] == "succeeded" for each in reminders))
    worker.terminate()
    assert (worker.wait(30), worker.log) == (0, "a: Stretch\nb: Stretch\n")
