"""What Wakeful hands to a run, and passwords in addresses, go no further than that run."""

import shlex

import pytest
from django.apps import apps

from tests.support.webhooks import Answer
from wakeful.accounts.models import Agent
from wakeful.auth.tokens import token_for
from wakeful.conversations.models import Execution
from wakeful.masking import without_passwords, without_secrets
from wakeful.notifications.models import Notification

pytestmark = pytest.mark.usefixtures("clock")

KEY = "ghp_Zx81kQ27mmA0pLw94cVbT3"
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\n9w0BAQEFAASCBKcwggSj\n-----END KEY-----"


@pytest.fixture
def stored(owner, settings, tmp_path, caplog):
    """Gives every row that tells of runs, and the log, as one text."""
    settings.WAKEFUL_HOME = tmp_path
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    tables = "conversations.Execution", "conversations.Message", "notifications.Notification"
    models = [apps.get_model(name) for name in (*tables, "wakeups.Firing", "accounts.Agent")]
    return lambda: (
        str([list(model.objects.values()) for model in models])
        + str([vars(record) for record in caplog.records])
    )


@pytest.mark.parametrize(
    "script",
    [
        'set -x; false "$GH_TOKEN" "$WAKEFUL_TOKEN"',
        'echo "$GH_TOKEN $WAKEFUL_TOKEN $CERT" https://bob:hunter2@example.com',
        'printf "%s%0484d" "$GH_TOKEN" 0 >&2; exit 1',
    ],
)
def test_command_that_prints_its_variables(stored, by_hand, owner, agent, monkeypatch, script):
    monkeypatch.setenv("GH_TOKEN", KEY), monkeypatch.setenv("CERT", PEM)
    bot = agent("bot", command=f"sh -c {shlex.quote(script)}")
    Agent.objects.update(pass_env=["GH_TOKEN", "CERT"])
    owner.steer(bot.remind(delay_seconds=60), "run"), by_hand.drain()
    token = token_for(Execution.objects.get())
    Agent.objects.update(command=[])
    assert "[GH_TOKEN]" in stored()
    assert not [each for each in (KEY[-8:], token, "MIIEvQIB", "hunter2") if each in stored()]


@pytest.mark.parametrize("status", [200, 500])
def test_webhook_that_echoes_its_token(stored, by_hand, owner, agent, receiver, status):
    receiver.answers = [lambda call: Answer(status, {"reply": call.json["token"]})]
    agent("bot", webhook_url=receiver.url), owner.say("bot", "Go"), by_hand.drain()
    assert ("[WAKEFUL_TOKEN]" in stored(), receiver.calls[0].json["token"] in stored()) == (1, 0)


def test_reply_may_name_its_own_run(by_hand, owner, agent, receiver):
    receiver.answers = [lambda call: Answer(200, {"reply": call.json["id"]})]
    agent("bot", webhook_url=receiver.url), owner.say("bot", "Go"), by_hand.drain()
    assert owner.texts("bot")[-1] == Execution.objects.get().id


def test_worker_that_reports_its_token(stored, owner, bot):
    owner.say("bot", "Go")
    (run,) = bot.claim()
    assert "[WAKEFUL_TOKEN]" in bot.finish(run, error=f"Bearer {run['token']}")["error"]


def test_password_in_a_task_reaches_its_agent_but_no_alert(stored, by_hand, owner, agent, receiver):
    receiver.answers = [lambda call: Answer(200, {"error": call.json["text"]})]
    task = "Fetch https://bob:hunter2-and-a-long-tail-that-is-cut-in-a-title@example.com/x"
    bot = agent("bot", webhook_url=receiver.url)
    owner.steer(bot.remind(message=task, delay_seconds=60), "run"), by_hand.drain()
    assert receiver.calls[0].json["text"] == task
    told = [*owner.notices("bot"), *Notification.objects.values(), *Execution.objects.values()]
    assert ("bob:***@" in str(told), "hunter2" in str(told)) == (True, False)


@pytest.mark.parametrize(
    "text", ["ssh://git@host/a", "http://host:8000/@ada", "http://host:80?to=a@b.c", "a:b@c"]
)
def test_address_without_a_password_is_left_alone(text):
    assert without_passwords(text) == text


@pytest.mark.parametrize("shown", ["p%40ss%27w%2Frd", "'p@ss'\\''w/rd'", "p@ss'w/rd"])
def test_secret_is_found_when_it_is_escaped(shown):
    assert "ss" not in without_secrets(shown, {"PW": "p@ss'w/rd"})
