from unittest.mock import Mock

import pytest

from tests.support.clients import eventually, fire
from tests.support.models import calls, completion, says, tool_result
from tests.support.webhooks import Answer
from wakeful.accounts.aliases import add_alias, remove_alias, update_alias
from wakeful.errors import Conflict, Invalid
from wakeful.runners.connections import tls_context


@pytest.fixture
def bot(agent, alias):
    return agent("bot", model="Default", instructions="Be brief.")


@pytest.fixture
def run(dispatcher, owner, bot):
    """Says something to the bot, and gives the execution once it has ended."""

    def say(text="Hello"):
        owner.say("bot", text)
        return ended(owner)

    return say


def ended(owner):
    return eventually(lambda: [e for e in owner.get("executions?limit=1") if e["finished_at"]])[0]


def test_model_calls_a_tool_and_confirms(run, receiver, bot):
    reminder = calls("set_reminder", {"message": "Report", "delay_seconds": "300", "fire_at": ""})
    receiver.answers = [reminder, reminder, lambda call: says(tool_result(call)["local_time"])]
    execution = run("Remind me in 5 minutes")
    assert len(bot.get("agents/bot/reminders")) == 1
    assert execution["reply"].endswith("(UTC)")
    assert (execution["input_tokens"], execution["output_tokens"]) == (3000, 300)
    assert execution["cost_usd"] == pytest.approx(0.009)
    request = receiver.calls[0].json
    assert (receiver.calls[0].path, request["model"]) == ("/chat/completions", "big")
    assert "Be brief." in request["messages"][0]["content"]
    assert "\nnow: 20" in request["messages"][0]["content"]
    assert "timer_create" not in [tool["function"]["name"] for tool in request["tools"]]


@pytest.mark.parametrize(
    ("tool", "changes", "pending"),
    [
        ("cancel_reminder", {}, ["Report"]),
        ("edit_reminder", {"message": "Other"}, ["Other", "Report"]),
    ],
)
def test_what_a_run_has_undone_can_be_set_again(run, receiver, bot, tool, changes, pending):
    def undo(call):
        return calls(tool, {"id": tool_result(call)["reminder"]["id"], **changes})

    reminder = calls("set_reminder", {"message": "Report", "delay_seconds": 300})
    receiver.answers = [reminder, undo, reminder, reminder, says("Done")]
    run()
    assert sorted(each["message"] for each in bot.get("agents/bot/reminders")) == pending


def test_run_that_waits_midway_for_its_model_is_tried_again(run, owner, receiver):
    def answer(call):
        is_first = "\nattempt: 1\n" in call.json["messages"][0]["content"]
        return Answer(503, {}) if is_first else says("Hi")

    owner.patch("agents/bot", {"timeout_seconds": 2})
    receiver.answers = [calls("list_reminders", {}), answer]
    execution = run()
    assert (execution["reply"], execution["attempt"]) == ("Hi", 2)
    assert execution["input_tokens"] == 2000


def test_certificates_are_not_loaded_again_when_a_model_is_due(run, receiver, monkeypatch):
    tls_context()
    monkeypatch.setattr("ssl.create_default_context", Mock(side_effect=AssertionError))
    receiver.answers = [says("Hi")]
    assert run()["reply"] == "Hi"


def test_history_takes_turns(run, receiver):
    receiver.answers = [says("Hi")]
    run(), run("Again")
    roles = [message["role"] for message in receiver.calls[1].json["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (calls("set_reminder", "{broken"), "invalid"),
        (calls("timer_create", {"text": "x", "after_seconds": 60}), "forbidden"),
        (calls("rm", {}), "not_found"),
    ],
)
def test_model_is_told_of_its_mistake(run, receiver, call, error):
    receiver.answers = [call, lambda call: says(tool_result(call)["error"])]
    assert run()["reply"] == error


def test_tool_loop_is_bounded(run, receiver):
    receiver.answers = [calls("list_reminders", "")]
    execution = run()
    assert (execution["status"], execution["input_tokens"]) == ("failed", 8000)


@pytest.mark.parametrize("answer", [Answer(200, b"<html>"), Answer(200, {"choices": []})])
def test_nonsense_from_the_endpoint_fails(run, receiver, answer):
    receiver.answers = [answer]
    assert "a chat completion" in run()["error"]


@pytest.mark.parametrize(
    "answer",
    [*(Answer(status, {}) for status in (408, 429, 500, 529)), Answer(200, {"error": "Busy"})],
)
def test_busy_endpoint_is_tried_again(run, receiver, answer):
    receiver.answers = [answer, says("Hi")]
    assert run()["attempt"] == 2


@pytest.mark.parametrize("status", [200, 400])
def test_endpoints_error_is_told_in_its_words(run, receiver, status):
    receiver.answers = [Answer(status, {"error": {"message": "No such model", "code": 400}})]
    assert run()["error"].endswith(": 'No such model'")


def test_models_own_fields_are_sent_back(run, receiver):
    asking = calls("list_reminders", {})
    message = asking.body["choices"][0]["message"]
    message |= {"reasoning_content": "Hm", "reasoning_details": [{"id": 1}]}
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "x"}}
    receiver.answers = [asking, says("None")]
    run()
    assert receiver.calls[1].json["messages"][-2] == message | {"content": ""}


@pytest.mark.parametrize(
    ("content", "reason", "field", "text"),
    [
        ("", "length", "error", "length limit"),
        ("Half", "length", "reply", "cut off"),
        ("<think>Hm", "length", "error", "length limit"),
        ("Half", "content_filter", "error", "content filter"),
    ],
)
def test_unfinished_answer_is_marked(run, receiver, content, reason, field, text):
    receiver.answers = [answer := says(content)]
    answer.body["choices"][0]["finish_reason"] = reason
    assert text in run()[field]


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "Hi"}],
        "\n<think>Hm</think>\n\nHi",
        "Hm</think>\nHi",
        "Let me see.</think>Hi",
        "Hm </THINK> Hi",
        "[THINK]Hm[/THINK]Hi",
        "Hm[/THINK]Hi",
        "<think>One</think> <thought>Two</thought>Hi",
        "<seed:think>Hm</seed:think>Hi",
        "◁think▷Hm◁/think▷Hi",
        "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Hi",
    ],
)
def test_thinking_is_left_out(run, receiver, content):
    receiver.answers = [completion(content=content)]
    assert run()["reply"] == "Hi"


@pytest.mark.parametrize(
    "content",
    ["It ends with `</think>`.", "The </think> tag ends it.", "Use <think> and </think>."],
)
def test_answer_about_the_tags_is_kept(run, receiver, content):
    receiver.answers = [completion(content=content)]
    assert run()["reply"] == content


def test_key_comes_from_its_variable_and_is_never_shown(run, receiver, alias, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-other")
    receiver.answers = [Answer(401, {"error": {"message": "Bad key sk-secret"}})]
    run()
    assert "sk-other" not in str(receiver.calls[0].headers)
    update_alias(alias, {"key_variable": "MY_KEY"})
    assert "MY_KEY, which holds" in run()["error"]
    monkeypatch.setenv("MY_KEY", "sk-secret")
    assert "Bad key [key]" in run()["error"]
    assert "Bearer sk-secret" in receiver.calls[-1].headers.values()


def test_reminder_chooses_its_model_and_tools(dispatcher, owner, bot, receiver, settings):
    settings.WAKEFUL_REMINDER_MIN_SECONDS = 1
    add_alias({"name": "cheap", "endpoint": receiver.url, "model": "small"})
    receiver.answers = [says("Done")]
    bot.remind(delay_seconds=1, model="Cheap", allowed_tools=["list_reminders"])
    eventually(lambda: fire() or owner.get("executions"))
    assert ended(owner)["cost_usd"] is None
    request = receiver.calls[0].json
    assert (request["model"], len(request["tools"])) == ("small", 1)


def test_options_that_cannot_be_honoured_are_refused(bot):
    assert "Use default" in bot.remind(None, 400, delay_seconds=60, model="nope")["detail"]
    assert (
        "no tool 'Bash'" in bot.remind(None, 400, delay_seconds=60, allowed_tools="Bash")["detail"]
    )


def test_alias_keeps_no_key_and_outlives_its_agents(bot, alias):
    for variable in ("sk-abc123", "WAKEFUL_SECRET_KEY"):
        with pytest.raises(Invalid) as refusal:
            update_alias(alias, {"key_variable": variable})
        assert variable not in refusal.value.detail
    with pytest.raises(Conflict):
        remove_alias(alias)


def test_busy_model_does_not_make_a_run_that_has_called_tools_begin_again(run, receiver):
    receiver.answers = [calls("list_reminders", {}), Answer(429), says("None")]
    execution = run()
    assert (execution["reply"], execution["attempt"]) == ("None", 1)
    assert receiver.calls[2].json["messages"][-1]["role"] == "tool"
