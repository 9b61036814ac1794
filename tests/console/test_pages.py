import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.support.clients import answer_all, start
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.aliases import add_alias

pytestmark = pytest.mark.usefixtures("clock")

HTMX = {"HX-Request": "true"}


def test_page_needs_signing_in(client, db):
    assert client.get("/timers").url == "/sign-in?next=/timers"
    assert client.get("/timers/rows", headers=HTMX)["HX-Refresh"] == "true"
    assert "script-src 'self';" in client.get("/sign-in")["Content-Security-Policy"]


def test_link_lets_a_person_choose_a_password_once(client, ada):
    link, password = sign_in_link(ada.principal), "a long enough one"
    twice = {"new_password1": password, "new_password2": password}
    assert client.post(client.get(link).url, twice).url == "/timers"
    client.post("/sign-out")
    assert "expired" in client.get(link, follow=True).text
    assert client.post("/sign-in", {"username": " Ada", "password": password}).url == "/timers"


def test_signing_in_is_throttled(clock, client, ada):
    ada.principal.set_password("a long enough one")
    ada.principal.save()
    for name in ("ada", "Ada", "ADA", " ada", "adA"):
        client.post("/sign-in", {"username": name, "password": "wrong"})
    right = {"username": "ada", "password": "a long enough one"}
    assert client.post("/sign-in", right).status_code == 429
    clock.skip(minutes=11)
    assert client.post("/sign-in", right).status_code == 302


def test_post_needs_the_csrf_token(as_, ada):
    browser = as_(ada)
    browser.handler.enforce_csrf_checks = True
    assert browser.post("/conversations", {"name": "x"}).status_code == 403


def test_people_see_only_their_own_conversations(as_, owner, ada, agent):
    agent("secret")
    schedule = owner.steer(owner.schedule("secret", "daily at 9 Private"), "run")
    (execution,), browser = start(), as_(ada)
    room, id = schedule["conversation"], schedule["id"]
    for path in ("/timers", "/conversations", "/executions", "/agents"):
        assert not {"Private", "secret"} & set(browser.get(path).text.replace("<", " ").split())
    pages = [f"/conversations/{room}{more}" for more in ("", "/members", "/timers")]
    pages += [f"/wakeups/{id}", f"/schedules/{id}/edit", f"/executions/{execution.id}"]
    assert {browser.get(path).status_code for path in [*pages, "/agents/secret"]} == {404}
    posts = (f"/wakeups/{id}/cancel", f"/conversations/{room}/say")
    assert {browser.post(path, {"text": "x"}).status_code for path in posts} == {404}


def test_only_operators_manage_agents(as_, owner, ada, room):
    new = {"name": "hook", "webhook_url": "http://127.0.0.1:9/"}
    for path, data in [("/agents", new), ("/agents/ops", {"key": ""})]:
        assert as_(ada).post(path, data).status_code == 403
    shown = as_(owner).post("/agents", new).text
    assert ("whsec_" in shown, "wk_" in shown) == (True, True)
    as_(owner).post("/agents/hook", {"autonomy": "on"})
    assert owner.get("agents/hook")["autonomy"]


@pytest.mark.parametrize(
    ("query", "shown"),
    [("", "ABC"), ("kind=timer", "A"), ("agent=ops", "BC"), ("agent=lead", "A"), ("q=bbb", "B")],
)
def test_agenda_filters(as_, owner, ops, room, query, shown):
    owner.timer(room, text="AAA", after_seconds=60)
    owner.schedule(room, "in 2 minutes @ops BBB")
    ops.remind(message="CCC", delay_seconds=180)
    rows = as_(owner).get(f"/timers?{query}").context["rows"]
    assert "".join(row.wakeup.text[-1] for row in rows) == shown


def test_schedule_is_edited_and_a_refusal_stands_by_its_field(as_, ada, room):
    schedule, browser = ada.schedule(room, "Fridays at 9 @ops check"), as_(ada)
    path = f"/schedules/{schedule['id']}/edit"
    form = {n: v for n, v in browser.get(path).context["form"].initial.items() if v}
    assert list(browser.post(path, form | {"quiet_hours": "8-10"}).context["form"].errors) == [
        "quiet_hours"
    ]
    browser.post(path, form | {"request": "at 10am", "silent": "on"})
    assert (ada.again(schedule)["cron"], ada.again(schedule)["silent"]) == ("0 10 * * 5", True)


def test_one_that_only_listens_is_edited_without_a_time(as_, ada, room):
    schedule, browser = ada.schedule(room, on_event="ci", match={"a": [1, "b"]}), as_(ada)
    page = browser.get(path := f"/schedules/{schedule['id']}/edit")
    assert "Next due" not in page.text
    form = {n: v for n, v in page.context["form"].initial.items() if v}
    browser.post(path, form | {"debounce_seconds": 30})
    assert list(ada.changes(schedule)[0]["fields"]) == ["debounce_seconds"]


def test_silent_run_shows_no_sign(as_, ada, room):
    ada.steer(ada.schedule(room, "daily at 9 quietly @ops check"), "run")
    start()
    context = as_(ada).get(f"/conversations/{room}").context
    assert (context["said"], context["working"]) == ([], [])


def test_members_and_zone(as_, ada, room):
    browser, path = as_(ada), f"/conversations/{room}/members"
    browser.post(path, {"remove": "ops"})
    assert "no person or agent" in browser.post(path, {"add": "", "name": "nobody"}).text
    browser.post(path, {"save": "", "name": "Renamed", "lead": ""})
    assert ada.get("conversations/renamed")["members"] == ["ada", "lead", "owner"]
    browser.post("/account", {"zone": "", "timezone": "asia/tokyo"})
    ada.timer(room, after_seconds=3600)
    assert "20:00" in browser.get("/timers").text


def test_chart_keeps_reminders_apart(clock, as_, owner, ops):
    ops.remind(delay_seconds=60)
    owner.schedule("ops", "in 1 minute x")
    clock.tick(minutes=1)
    today = as_(owner).get("/agents/ops").context["bars"][-1]
    assert [(piece.label, piece.count) for piece in today.pieces] == [
        ("Reminders", 1),
        ("Scheduled", 1),
    ]


def test_queries_do_not_grow_with_the_rows(as_, owner, room, person, agent):
    browser, daily = as_(owner), owner.schedule(room, cron="0 9 * * *")
    paths = ["/timers", "/conversations", "/executions", "/agents", "/agents/ops"]
    paths += [f"/conversations/{room}{more}" for more in ("", "/members", "/timers")]
    paths += [f"/wakeups/{daily['id']}"]
    sections = [model._meta for model in admin.site._registry]
    paths += [reverse(f"admin:{m.app_label}_{m.model_name}_changelist") for m in sections]

    def queries_after_adding(*numbers):
        for n in numbers:
            person(f"p{n}")
            agent(f"a{n}").remind(delay_seconds=60, idempotency_key="k")
            add_alias({"name": f"m{n}", "endpoint": "http://127.0.0.1:9/", "model": "m"})
            owner.post("teams", {"name": f"t{n}", "coordinator": f"a{n}", "members": ["ops"]})
            owner.post("channels", {"person": f"p{n}", "url": "json://127.0.0.1:9"})
            owner.post(f"conversations/{room}/members", {"name": f"p{n}"})
            owner.steer(owner.timer(room, text="@ops go", after_seconds=60), "run")
            owner.steer(daily, "run")
            owner.say(f"a{n}", "Hello")
            answer_all()
        counts = {}
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert browser.get(path).status_code == 200
            counts[path] = len(queries)
        return counts

    assert queries_after_adding(0) == queries_after_adding(1, 2, 3)
