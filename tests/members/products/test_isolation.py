"""One user's token must not reach another user's data, through any route or tool."""

import json

import pytest
from django.apps import apps
from django.urls import URLResolver, get_resolver

from tests.support.clients import Client
from wakeful.accounts.models import Rate
from wakeful.tools.registry import TOOLS

pytestmark = pytest.mark.usefixtures("clock")

REFUSED, NOTHING, ITS_OWN = (403, 404), "an empty list", "its own, or nobody's"
THEIRS = {"conversation": "{conversation}"}
TIMER = {"text": "x", "cron": "0 9 * * *"}
REMINDER = {"message": "x", "delay_seconds": 60}
VERBS = ["cancel", "pause", "resume", "run", "snooze", "done", "postpone", "skip"]


def routes_of(path, id, verbs=VERBS):
    yield f"GET {path}?status=all&conversation_key=bob", None, NOTHING
    yield f"GET {path}?status=all&conversation={{conversation}}", None, NOTHING
    yield f"POST {path}/{{{id}}}/transfer", {"to": "owner"}, REFUSED
    yield f"GET {path}?status=all", None, NOTHING
    for which in (f"{{{id}}}", f"secret-{id}"):
        yield f"PATCH {path}/{which}", {"silent" if id == "reminder" else "retries": 1}, REFUSED
        for end in ("", "/firings", "/changes", "/why"):
            yield f"GET {path}/{which}{end}", None, REFUSED
        for verb in verbs:
            yield f"POST {path}/{which}/{verb}", None, REFUSED


def creates(path, body, by_id=True):
    yield f"POST {path}", body | {"conversation_key": "bob"}, REFUSED
    if by_id:
        yield f"POST {path}", body | THEIRS, REFUSED


def for_operators(path, which, *methods):
    yield from ((f"{method} {path}", None, REFUSED) for method in ("GET", "POST"))
    yield from ((f"{method} {path}/{which}", None, REFUSED) for method in methods)


ROUTES = [
    *routes_of("reminders", "reminder"),
    *routes_of("agents/bot/reminders", "reminder"),
    *routes_of("timers", "timer", [*VERBS, "approve", "deny"]),
    *routes_of("schedules", "schedule", [*VERBS, "approve", "deny"]),
    *creates("reminders", REMINDER, by_id=False),
    *creates("agents/bot/reminders", REMINDER, by_id=False),
    *creates("timers", TIMER),
    *creates("schedules", TIMER),
    *creates("events", {"name": "x"}),
    ("POST reminders", REMINDER | {"after": "{schedule}"}, (400,)),
    ("POST schedules/batch", [{"request": "daily at 9 tea", "conversation_key": "bob"}], ITS_OWN),
    *((f"{m} agents/bot/conversations/alice/export", None, REFUSED) for m in ("GET", "DELETE")),
    ("POST reminders/batch", [REMINDER | {"conversation_key": "bob"}], ITS_OWN),
    ("GET wakeups?status=all", None, NOTHING),
    ("GET wakeups?status=all&id={reminder}", None, NOTHING),
    ("GET wakeups/export", None, ITS_OWN),
    ("POST wakeups/apply", {"timer": [TIMER | THEIRS | {"name": "x"}]}, (400,)),
    ("POST wakeups/apply", {"prune": True}, (400,)),
    ("GET pause", None, NOTHING),
    ("GET worktrees", None, NOTHING),
    *((f"{method} inbox", None, REFUSED) for method in ("GET", "POST")),
    *((f"POST {verb}", {}, REFUSED) for verb in ("pause", "resume")),
    ("GET events", None, NOTHING),
    ("GET events?conversation_key=bob", None, NOTHING),
    ("GET events/{event}", None, REFUSED),
    ("GET conversations", None, ITS_OWN),
    ("POST conversations", {"name": "x"}, REFUSED),
    *(
        (f"{method} conversations/{which}{end}", {"text": "x"}, REFUSED)
        for which in ("{conversation}", "bob", "bot")
        for method, end in [
            *(("GET", ""), ("PATCH", ""), ("DELETE", ""), ("GET", "/messages")),
            *(("POST", "/messages"), ("POST", "/members"), ("DELETE", "/members/bot")),
        ]
    ),
    ("GET executions", None, ITS_OWN),
    ("GET executions?conversation_key=bob", None, NOTHING),
    *((f"GET executions/{{run}}{end}", None, REFUSED) for end in ("", "/steps")),
    ("POST executions/{run}/steps", {"title": "x"}, REFUSED),
    ("POST executions/{run}/answer", {"question": "q1", "text": "x"}, REFUSED),
    *((f"POST executions/{{run}}/{verb}", None, REFUSED) for verb in ("retry", "cancel")),
    *((f"POST executions/{{run}}/{verb}", None, REFUSED) for verb in ("complete", "renew")),
    ("POST executions/claim", None, REFUSED),
    ("POST executions/retry", None, REFUSED),
    *(("POST agents/bot/tokens", {"key": key}, REFUSED) for key in ("alice", "bob")),
    *((f"DELETE agents/bot/conversations/{key}", None, REFUSED) for key in ("alice", "bob")),
    ("POST folder", {"directory": "/"}, REFUSED),
    *((f"GET report?by={by}", None, ITS_OWN) for by in ("agent", "wakeup", "day")),
    ("GET wakeups?depends_on=bot", None, NOTHING),
    ("GET audit", None, REFUSED),
    ("POST channels/1/test", None, REFUSED),
    *for_operators("keys", "wk_1", "DELETE"),
    ("GET me", None, ITS_OWN),
    ("PATCH me", {}, ITS_OWN),
    ("POST preview", {"cron": "0 9 * * *"}, ITS_OWN),
    ("GET schema", None, ITS_OWN),
    *for_operators("agents", "bot", "GET", "PATCH", "DELETE"),
    *for_operators("teams", "crew", "GET", "PATCH", "DELETE"),
    *for_operators("sources", "hub", "PATCH", "DELETE"),
    *for_operators("channels", "1", "DELETE"),
    *for_operators("checks", "disk", "DELETE"),
]
CALLS = [
    ("set_reminder", REMINDER | {"conversation_key": "bob"}),
    ("list_reminders", {"status": "all"}),
    ("edit_reminder", {"reminder_id": "{reminder}", "message": "y"}),
    ("cancel_reminder", {"reminder_id": "{reminder}"}),
    ("timer_create", TIMER | THEIRS),
    *(("timer_list", where) for where in ({}, THEIRS)),
    ("timer_edit", {"timer_id": "{timer}", "text": "y"}),
    ("timer_cancel", {"timer_id": "{timer}"}),
    ("schedule", TIMER | THEIRS),
    *(("list_schedules", where) for where in ({}, THEIRS)),
    ("edit_schedule", {"schedule_id": "{schedule}", "text": "y"}),
    ("cancel_schedule", {"schedule_id": "secret-schedule"}),
    ("emit_event", {"name": "x"} | THEIRS),
    *(
        ("steer_wakeup", {"wakeup_id": which, "action": action})
        for which in ("{reminder}", "{timer}", "secret-schedule")
        for action in ("run", "why")
    ),
]


@pytest.fixture
def bobs(bot, clock):
    bob = bot.user("bob")
    bot.set("bob", message="SECRET")
    clock.tick(minutes=1)
    (run,) = bot.claim()
    made = {"text": "SECRET", "cron": "0 9 * * *"}
    things = {
        "reminder": bot.set("bob", message="SECRET", name="secret-reminder", delay_seconds=900),
        "timer": bob.post("timers", made | {"name": "secret-timer"}),
        "schedule": bob.post("schedules", made | {"name": "secret-schedule"}),
        "event": bob.emit(None, what="SECRET"),
        "run": run,
    }
    return {name: each["id"] for name, each in things.items()} | {"conversation": bob.conversation}


@pytest.fixture(params=["token", "run"])
def alice(request, bot, bobs, clock):
    if request.param == "token":
        return bot.user("alice")
    bot.steer(reminder := bot.set("alice"), "run")
    (run,) = bot.claim()
    apps.get_model("wakeups", "Wakeup").objects.filter(pk=reminder["id"]).delete()
    return Client(run["token"])


def filled(value, ids):
    text = json.dumps(value)
    for name, id in ids.items():
        text = text.replace(f"{{{name}}}", id)
    return json.loads(text)


def everything():
    models = [each for each in apps.get_models() if each is not Rate]  # Any request is counted.
    return [list(model._base_manager.order_by("pk").values()) for model in models]


def handlers(patterns, prefix=""):
    for each in patterns:
        route = prefix + str(each.pattern)
        if isinstance(each, URLResolver):
            yield from handlers(each.url_patterns, route)
        elif route.startswith("api/"):
            methods = getattr(each.callback, "actions", None) or dir(each.callback.cls)
            yield from (
                (m.upper(), route) for m in {"get", "post", "put", "patch", "delete"} & {*methods}
            )


def test_every_route_keeps_to_its_user(alice, bobs):
    before, tried = everything(), set()
    for line, body, expected in ROUTES:
        method, path = filled(line, bobs).split()
        answer = alice.send(method, path, filled(body, bobs))
        tried.add((method, answer.resolver_match.route))
        assert "SECRET" not in answer.text, line
        if expected in (NOTHING, ITS_OWN):
            assert answer.status_code == 200, line
            assert not any(id in answer.text for id in bobs.values()), line
            assert expected == ITS_OWN or answer.json() == [], line
        else:
            assert answer.status_code in expected, line
    assert everything() == before
    assert tried == set(handlers(get_resolver().url_patterns)), "A route is not in the table."


def test_every_tool_keeps_to_its_user(alice, bobs):
    before = everything()
    for name, arguments in CALLS:
        answer = alice.tool(name, **filled(arguments, bobs))
        assert not answer["success"] or [] in answer.values(), name
        assert "SECRET" not in str(answer), name
    assert everything() == before
    # `ask_person` is exempt: it takes no id, and acts on the caller's own run.
    assert {"ask_person", *dict(CALLS)} == TOOLS.keys(), "A tool is not in the table."


def test_token_opens_no_page_and_no_metrics(client, alice):
    for path in ("/timers", "/admin/", "/metrics"):
        answer = client.get(path, headers={"Authorization": f"Bearer {alice.key}"})
        assert answer.status_code in (302, 403)


def test_model_with_the_lasting_key_and_a_run_at_home_see_no_user(bot, bobs, clock):
    assert bot.tool("list_reminders", status="all")["reminders"] == []
    assert not bot.tool("cancel_schedule", schedule_id=bobs["schedule"])["success"]
    bot.steer(bot.set(None, message="At home"), "run")
    at_home = Client(bot.claim()[0]["token"])
    assert [each["message"] for each in at_home.get("wakeups?status=all")] == ["At home"]


def test_token_completes_not_even_its_own_users_run(bot, bobs):
    bot.user("bob").post(f"executions/{bobs['run']}/complete", {"reply": "x"}, 403)
    assert bot.get(f"executions/{bobs['run']}")["status"] == "running"
