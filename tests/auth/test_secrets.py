"""What Wakeful hands to a run, and passwords in addresses, go no further than that run."""

import logging
import re
import shlex
import sys
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.admin.utils import quote

from project.logs import Json, Text
from tests.support.clients import answer_all, inside, start, told
from tests.support.products import Product
from tests.support.webhooks import Answer
from wakeful.accounts.aliases import add_alias
from wakeful.accounts.models import Agent
from wakeful.auth.tokens import token_for
from wakeful.conversations.models import Execution, Message
from wakeful.masking import passwords_in, with_passwords, without_passwords, without_secrets
from wakeful.members.agents import add_agent
from wakeful.notifications.models import Notification
from wakeful.runners.table import PRESETS, RUNNERS
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")

KEY = "ghp_Zx81kQ27mmA0pLw94cVbT3"
PEM = "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG\n9w0BAQEFAASCBKcwggSj\n-----END KEY-----"


PASSWORD = "hunter2-and-a-long-tail-that-is-cut-in-a-title"
TASK = f"Fetch https://bob:{PASSWORD}@example.com/x"
SPILLS = """
import json, os, sys
result = {"thread": {"id": "one"}, "protocolVersion": 1}
result["modes"] = {"availableModes": [{"id": "default"}]}
for task in sys.stdin:
    request = json.loads(task) if '"method"' in task else {}
    if "id" in request and request["method"] != "session/prompt":
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
    if "Fetch" in task:
        break
task = task[task.rindex("Fetch") :][:200]
said = " ".join([*(v for n, v in os.environ.items() if v.startswith(("ghp_", "exe_"))), task])
print(said, file=sys.stderr)
if "jsonrpc" in request:
    print(json.dumps({"id": request["id"], "error": {"code": 400, "message": said}}))
print(json.dumps({"type": "result", "is_error": True, "result": said}))
turn = {"status": "failed", "error": {"message": said}}
print(json.dumps({"method": "turn/completed", "params": {"turn": turn}}))
sys.exit(1)
"""
"""A program that fails with all that it was handed, as a command and as each coding agent."""


@pytest.fixture
def stored(owner, settings, tmp_path, caplog, as_):
    """Gives all tables, files, pages, lists, exports and the log as one text.

    It leaves out the one column from which a task's passwords reach its agent.
    """
    settings.WAKEFUL_HOME = tmp_path
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})

    def everything():
        rows = [row for model in apps.get_models() for row in model._base_manager.values()]
        pages = [
            "/overview",
            "/timers",
            "/week",
            "/executions",
            "/conversations",
            "/conversations/bot",
        ]
        for model in (Wakeup, Execution, Message):
            for row in model.objects.all():
                label = (
                    f"{row.kind}s/{row.kind}"
                    if model is Wakeup
                    else f"conversations/{model._meta.model_name}"
                )
                pages.append(f"/admin/{label}/{quote(row.pk)}/change/")
                pages += [f"/wakeups/{row}", f"/{row.kind}s/{row}/edit"] if model is Wakeup else []
                pages += [f"/executions/{row}"] * (model is Execution)
        lists = (
            "wakeups?status=all",
            "wakeups/export",
            "executions",
            "audit",
            "conversations/bot/messages",
        )
        found = [
            *({**row, "passwords": None} for row in rows),
            *(as_(owner).get(path).text for path in pages),
            *map(owner.get, lists),
            *(path.read_text() for path in tmp_path.rglob("*.json")),
            *(each.format(record) for record in caplog.records for each in (Text(), Json())),
        ]
        return str(found)

    return everything


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("runner", sorted(RUNNERS.keys() - {"none"}))
def test_no_runners_failure_spills_a_secret(
    stored, by_hand, owner, agent, receiver, monkeypatch, tmp_path, runner
):
    keys = {
        name: f"{KEY}{name[:2]}" for name in ("GH_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY")
    }
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    if runner in ("command", *PRESETS):
        preset = None if runner == "command" else runner
        (script := tmp_path / "spills.py").write_text(SPILLS)
        agent("bot", command=shlex.join([sys.executable, str(script)]), preset=preset)
        Agent.objects.update(pass_env=["GH_TOKEN"])
    elif runner == "model":
        add_alias(
            {
                "name": "big",
                "endpoint": receiver.url,
                "model": "big",
                "key_variable": "OPENAI_API_KEY",
            }
        )
        said = lambda call: f"{call.headers['Authorization']} {PASSWORD} {TASK}"  # noqa: E731
        receiver.answers = [lambda call: Answer(400, {"error": {"message": said(call)}})]
        agent("bot", model="big")
    elif runner == "webhook":
        receiver.answers = [
            lambda call: Answer(500, f"{call.json['token']} {call.json['text']}".encode())
        ]
        agent("bot", webhook_url=receiver.url)
    else:
        worker = Product.of(add_agent({"name": "bot", "pull": True, "autonomy": True}))

    owner.say("bot", f"!schedule daily at 9 quietly {TASK}")
    owner.say("bot", f"!run {Wakeup.objects.get()}")
    by_hand.drain()
    if runner == "pull":
        (run,) = worker.claim()
        worker.finish(run, error=f"{run['token']} {PASSWORD} {run['text']}")
    run, found = Execution.objects.get(), stored()
    assert (run.status, bool(re.search(r"(TOKEN|KEY|key)\]", run.error))) == ("failed", True)
    assert Notification.objects.exists()
    assert [each for each in (KEY, token_for(run)[-20:], "hunter2") if each in found] == []


@pytest.mark.django_db(transaction=True)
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
    assert "[GH_TOKEN]" in (found := stored())
    assert not [each for each in (KEY[-8:], token, "MIIEvQIB", "hunter2") if each in found]


@pytest.mark.parametrize("field", ["reply", "error"])
def test_answer_may_name_its_own_run(by_hand, owner, agent, receiver, field):
    receiver.answers = [lambda call: Answer(200, {field: call.json["id"]})]
    agent("bot", webhook_url=receiver.url), owner.say("bot", "Go"), by_hand.drain()
    assert Execution.objects.get().id in owner.texts("bot")[-1]


def test_what_a_run_sends_is_masked_too(stored, owner, agent, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", KEY)
    (
        agent("bot", command="true"),
        Agent.objects.update(pass_env=["GH_TOKEN"]),
        owner.say("bot", TASK),
    )
    run = inside(*start())
    run.say("bot", f"curl -u bob:{PASSWORD} failed")
    run.say("bot", f"It is {KEY}"), run.emit(None, token=run.key)
    run.tool("set_reminder", message=f"Use {KEY}. {TASK}", delay_seconds=60, data={"key": [KEY]})
    assert Wakeup.objects.get().whole_text == f"Use [GH_TOKEN]. {TASK}"
    assert [each for each in (KEY, run.key, PASSWORD) if each in stored()] == []


def tasks_told(clock):
    clock.tick(days=1)
    return [told(run)["text"] for run in answer_all()]


def test_agent_gets_its_task_whole(clock, ada, room):
    task = "@ops move postgres://u:old@lead to postgres://u:new@lead, then https://a:b@c.d."
    (
        ada.say(room, task),
        ada.timer(room, text=task, after_seconds=60),
        ada.schedule(room, f"daily at 10:00, {task}"),
    )
    assert tasks_told(clock) == [task] * 3
    assert (
        ada.texts(room)[0]
        == "@ops move postgres://u:***@lead to postgres://u:***@lead, then https://a:***@c.d."
    )


def test_masked_password_that_comes_back_is_kept_for_its_own_host(clock, ada, room):
    schedule = ada.schedule(room, text=TASK, cron="0 10 * * *", name="fetch")
    exported = ada.get("wakeups/export")
    assert ada.post("wakeups/apply", exported, 200)[0]["action"] == "unchanged"
    ada.edit(schedule, text=f"{schedule['text']} twice"), ada.edit(schedule, request="at 10:00")
    assert tasks_told(clock) == [f"{TASK} twice"]
    changed = ada.edit(schedule, text=f"{TASK.replace('hunter2', 'other')} twice")["changed"]
    assert (list(changed), "other" in tasks_told(clock)[0]) == (["password"], True)
    moved = ada.edit(schedule, text="Fetch https://bob:***@example.org/x")
    assert ("Put the password in" in str(moved["warnings"]), "***" in tasks_told(clock)[0]) == (
        True,
        True,
    )
    ada.steer(schedule, "cancel")
    assert "Put the password in" in ada.post("wakeups/apply", exported, 400)["detail"]


def test_webhooks_password_is_not_shown_and_not_lost(owner, agent):
    agent("bot", webhook_url=f"http://bob:{PASSWORD}@127.0.0.1:9/a")
    shown = owner.get("agents/bot")["webhook_url"]
    owner.patch("agents/bot", {"webhook_url": f"{shown}b"})
    assert (PASSWORD in shown, Agent.objects.get().webhook_url) == (
        False,
        f"http://bob:{PASSWORD}@127.0.0.1:9/ab",
    )


def test_traceback_in_the_log_is_masked(monkeypatch):
    monkeypatch.setenv("ANY_KEY", KEY)
    error = ValueError(f"{KEY} {TASK}")
    record = logging.LogRecord("any", logging.ERROR, "", 1, "Oops", (), (ValueError, error, None))
    for line in (Text().format(record), Json().format(record)):
        assert "[ANY_KEY] Fetch https://bob:***@" in line


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@host/a",
        "http://host:8000/@ada",
        "http://host:80?to=a@b.c",
        "a:b@c",
        "http://host:8000,@ops",
        "http://[::1]/@a",
    ],
)
def test_address_without_a_password_is_left_alone(text):
    assert without_passwords(text) == text


@pytest.mark.parametrize("shown", ["p%40ss%27w%2Frd", "'p@ss'\\''w/rd'", "p@ss'w/rd"])
def test_secret_is_found_when_it_is_escaped(shown):
    assert "ss" not in without_secrets(shown, {"PW": "p@ss'w/rd"})


def test_upgrade_sets_the_passwords_of_earlier_releases_apart(clock, ada, room):
    (
        ada.timer(room, text="Go", cron="0 10 * * *", nag_seconds=86_000, max_nags=1),
        clock.tick(days=1),
    )
    Wakeup.objects.update(text=TASK)
    Message.objects.update(text=f"[Tag] {TASK}\n\n(Late)", task_start=6, task_end=6 + len(TASK))
    migration = import_module("wakeful.wakeups.migrations.0007_third_release_data")
    migration.set_passwords_apart(apps, None)
    assert "hunter2" not in str([ada.get("timers"), ada.texts(room)])
    assert {told(run)["text"] for run in answer_all()} | set(tasks_told(clock)) == {TASK}


@pytest.mark.parametrize(
    ("user", "password", "rest"),
    [
        ("bob@corp.com", "pw", "smtp.corp.com:587"),
        ("bob", "j" * 3000, "host"),
        ("bob", "ab/c#d", "host"),
        ("bob", "p@ss", "host?mail=ada@corp.com"),
        ("bob", "pw", "host,then@more"),
        ("", "pw", "[::1]/x"),
    ],
)
def test_just_the_password_is_masked_and_comes_back(user, password, rest):
    shown = without_passwords(text := f"See x://{user}:{password}@{rest}")
    assert (shown, with_passwords(shown, passwords_in(text))) == (
        f"See x://{user}:***@{rest}",
        text,
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [("x://u:pw@[::1]", "x://u:***@[::2]"), ("x://u:old@db x://u:new@db", "x://u:***@db")],
)
def test_password_does_not_come_back_where_it_may_not_belong(before, after):
    assert with_passwords(after, passwords_in(before)) == after


def test_read_only_operator_sees_no_password_of_an_agent(as_, person, agent, owner):
    viewer, address = person("watch", operator=True, read_only=True), TASK.split()[1]
    alias = add_alias({"name": "big", "endpoint": address, "model": "big"})
    hook, program = (
        agent("a", webhook_url=address, instructions=TASK),
        agent("b", command=f"cat {address}"),
    )
    rows = [f"agent/{hook.principal.pk}", f"agent/{program.principal.pk}", f"modelalias/{alias.pk}"]
    pages = [as_(viewer).get(f"/admin/accounts/{row}/change/").text for row in rows]
    assert all("bob:***@" in page for page in pages)
    assert PASSWORD not in str([pages, viewer.get("agents"), viewer.get("audit")])
