"""The example products, with their real libraries and a scripted model."""

import json
import os
import subprocess

import pytest

from tests.support.clients import eventually
from tests.support.sites import ROOT
from tests.support.webhooks import Answer


def model(call):
    """It calls the tool that the user asks for, and otherwise repeats what it was last told."""
    last = call.json["messages"][-1]
    text = last["content"] if isinstance(last["content"], str) else json.dumps(last["content"])
    message = {"role": "assistant", "content": " ".join(text.split())}
    if last["role"] == "user" and not text.startswith("This is due"):
        asked = {"name": "list_reminders", "arguments": "{}"}
        if text.startswith("Remind me to "):
            fields = {"message": text.removeprefix("Remind me to "), "delay_seconds": 8}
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
def test_user_alone_is_reminded_after_a_restart(python, site, bot, receiver, example):
    def start():
        return site.start(python, ROOT / "examples/products" / example, stdin=subprocess.PIPE)

    def ask(user, text):
        product.stdin.write(f"{user} {text}\n".encode()), product.stdin.flush()
        return product.wait_for(f"{user}: (.*)\n")[1]

    receiver.answers = [model]
    site.set(REMINDER_MIN_SECONDS=1)
    site.serve()
    site.env |= {"OPENAI_BASE_URL": receiver.url, "OPENAI_API_KEY": "unused"}
    site.set(URL=site.url, TOKEN=bot.key)
    product = start()
    assert "feed the cat" in ask("bob", "Remind me to feed the cat")
    bot.edit(*bot.get("reminders"), delay_seconds=3600)
    listed = ask("carol", "What have I set?")
    assert ("reminders" in listed, "cat" in listed) == (True, False)
    assert "water the fern" in ask("alice", "Remind me to water the fern")
    product.kill_all()

    (reminder,) = bot.get("reminders?conversation_key=alice")
    product = start()
    product.wait_for("alice: This is due: .* water the fern")
    eventually(lambda: bot.again(reminder)["last_result"] == "succeeded")
    assert product.log.count("This is due") == 1
