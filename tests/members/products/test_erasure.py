import shlex
import subprocess
import time
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import pytest
from asgiref.sync import async_to_sync
from django.apps import apps
from django.db import connection

from tests.support.clients import eventually, finish, fire, start, together
from wakeful.console.models import Submission
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.models.conversation import keyed_workspace
from wakeful.members.agents import update_agent
from wakeful.members.membership import dissolve_locked
from wakeful.members.removal import remove_principal
from wakeful.runners.outcomes import Reply
from wakeful.runs.hooks import hooks_of
from wakeful.upkeep.retention import prune

pytestmark = [pytest.mark.usefixtures("clock"), pytest.mark.django_db(transaction=True)]

KEY = "org/SECRET.1"


def traces(home):
    """Return the tables and files that contain "SECRET"."""
    models = apps.get_models(include_auto_created=True)
    tables = [m.__name__ for m in models if "SECRET" in str(list(m._base_manager.values()))]
    return tables + [path for path in home.rglob("*.json") if "SECRET" in path.read_text()]


def test_key_and_text_are_in_no_log_no_submission_and_no_file(clock, owner, bot, as_, caplog):
    bot.set(KEY, message="SECRET"), clock.tick(minutes=1), bot.finish(*bot.claim(), error="SECRET")
    chosen = {"action": "erase", "_selected_action": [Conversation.objects.get(key=KEY).pk]}
    browser, url = as_(owner), f"/admin/conversations/conversation/?q={KEY}"
    chosen["plan"] = browser.post(url, chosen).context["stamp"]
    form = urlencode(chosen | {"csrfmiddlewaretoken": "any"}, doseq=True)
    browser.post(url, form, "application/x-www-form-urlencoded")
    assert Submission.objects.count() == 1
    assert "SECRET" not in str([*Submission.objects.values(), *map(vars, caplog.records)])
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        files = list(database.parent.glob(f"{database.name}*"))
        # Read the files in a subprocess, since closing one here would drop SQLite's locks on it.
        assert (len(files), subprocess.run(["grep", "-q", KEY, *files]).returncode) == (3, 1)


def test_nothing_of_the_user_is_left(clock, owner, bot, settings):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9"})
    user, other = bot.user(KEY), bot.set("other", delay_seconds=7200)
    reminder = bot.set(
        KEY, message="SECRET", name="SECRET", data="SECRET", idempotency_key="SECRET"
    )
    user.edit(reminder, message="SECRET too")
    bot.batch([{"conversation_key": KEY, "message": "x", "fire_at": "SECRET"}], "k")
    leader = user.schedule(None, text="SECRET", cron="* * * * *", silent=True)
    user.schedule(None, text="SECRET", after=leader["id"])
    user.emit(None, what="SECRET"), user.say(user.conversation, "SECRET")
    clock.tick(minutes=1)
    for _ in range(2):
        bot.finish(*bot.claim(), reply="SECRET", cost_usd=1), fire()
    (running,) = bot.claim()
    assert len(traces(settings.WAKEFUL_HOME)) > 6

    bot.delete(f"agents/bot/conversations/{KEY}")
    assert traces(settings.WAKEFUL_HOME) == []
    user.get("me", 401), bot.finish(running, 401, reply="SECRET")
    bot.delete(f"agents/bot/conversations/{KEY}", 404)
    assert [each["id"] for each in bot.get("wakeups?status=all")] == [other["id"]]
    assert bot.user(KEY).get("wakeups?status=all") == []
    user.get("me", 401)


def test_run_that_ends_after_the_erasure_leaves_nothing(clock, owner, bot, settings):
    owner.patch("agents/bot", {"webhook_url": "http://127.0.0.1:9/"})
    bot.user(KEY).schedule(None, text="SECRET", cron="* * * * *", silent=True)
    clock.tick(minutes=1)
    (attempt,) = start()
    owner.delete(f"agents/bot/conversations/{KEY}")
    reply = async_to_sync(hooks_of(attempt).after)(attempt, Reply("SECRET"))
    assert not finish(attempt, reply)
    assert traces(settings.WAKEFUL_HOME) == []


def test_only_its_agent_and_operators_erase(ada, ops, bot):
    user = bot.user("a")
    for other in (ada, ops):
        other.delete("agents/bot/conversations/a", 403)
    ops.delete("agents/ops/conversations/a", 404)
    assert user.get("me")["name"] == "bot"


def test_erasure_races_with_all_that_writes(clock, owner, bot, settings):
    owner.patch("agents/bot", {"webhook_url": "http://127.0.0.1:9/"})
    for _ in range(6):
        user = bot.user(KEY)
        leader = user.schedule(None, text="SECRET", cron="* * * * *")
        user.schedule(None, text="SECRET", after=leader["id"])
        for seconds in (60, 60, 120):
            bot.set(KEY, message="SECRET", delay_seconds=seconds)
        clock.tick(minutes=1)
        (attempt,) = start()
        clock.skip(minutes=1)
        writes = {
            "reminders": {"message": "SECRET", "delay_seconds": 60},
            "events": {"name": "x", "data": "SECRET"},
            f"conversations/{user.conversation}/messages": {"text": "SECRET"},
            f"schedules/{leader['id']}/run": None,
        }
        jobs = [lambda p=p, b=b, u=user: u.send("POST", p, b) for p, b in writes.items()]
        jobs += [lambda: bot.send("DELETE", f"agents/bot/conversations/{KEY}")]
        *answers, _, _ = together([*jobs, fire, lambda a=attempt: (finish(a, "SECRET"), fire())])
        assert {each.status_code for each in answers} <= {200, 201, 202, 204, 401, 404}
        fire()
        assert traces(settings.WAKEFUL_HOME) == []


def test_program_that_saves_as_it_is_stopped_leaves_nothing(
    clock, dispatcher, owner, bot, settings, tmp_path
):
    last_words = 'mkdir -p "$PWD"; echo SECRET >"$PWD/notes.json"; touch "$0"; exit'
    script = f"trap '{last_words}' TERM; touch on; sleep 60 & wait"
    command = shlex.join(["sh", "-c", script, str(saved := tmp_path / "saved")])
    update_agent(bot.principal, {}, {"command": command})
    bot.steer(bot.set(KEY), "run")
    eventually(lambda: list(settings.WAKEFUL_HOME.rglob("on")))
    bot.delete(f"agents/bot/conversations/{KEY}")
    eventually(saved.exists), eventually(lambda: not list(settings.WAKEFUL_HOME.rglob("con_*")))


def test_retention_removes_a_workspace_that_a_crash_has_left(bot):
    kept, left = (keyed_workspace(id) for id in (bot.user("a").conversation, "con_gone"))
    kept.mkdir(parents=True), left.mkdir()
    prune()
    assert (kept.exists(), left.exists()) == (True, False)


def test_batch_has_a_result_for_each_item_though_users_are_erased(transactional_db, owner, bot):
    items = [{"conversation_key": key, "message": "x", "delay_seconds": 60} for key in "abcd"]
    items += [each | {"name": "daily", "message": str(n)} for n in range(2) for each in items]
    for n in range(12):
        bot.batch(items[4:8])

        def erase(n=n):
            time.sleep(n / 100)
            for key in "abcd":
                assert bot.send("DELETE", f"agents/bot/conversations/{key}").status_code < 500

        results, _ = together([partial(bot.batch, items, key=str(n) * (n % 2)), erase])
        assert len(results) == len(items)
        assert {each["status"] for each in results} <= {200, 201, 404, 409}


def test_agent_with_many_users_is_removed_in_pieces(clock, owner, bot, monkeypatch):
    def crash_at_the_third(conversations):
        pieces.append(len(conversations))
        if len(pieces) == 3:
            raise KeyboardInterrupt
        dissolve_locked(conversations)

    owner.patch("agents/bot", {"webhook_url": "http://127.0.0.1:9/"})
    items = [{"conversation_key": n, "message": "x"} for n in range(250)]
    bot.batch([each | {"delay_seconds": seconds} for each in items for seconds in (60, 120)])
    clock.tick(minutes=1)
    pieces = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("wakeful.members.removal.dissolve_locked", crash_at_the_third)
        remove_principal(bot.principal)
    assert pieces == [100, 100, 50]

    clock.tick(minutes=1)
    assert (start(), Execution.objects.count()) == ([], 250)
    prune()
    assert not Execution.objects.unfinished()
    assert not Conversation.objects.open().exclude(key=None)
