from urllib.parse import urlencode

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.support.clients import Client, answer_all, confirmed, finish, start
from wakeful.accounts.addresses import sign_in_link
from wakeful.accounts.aliases import add_alias
from wakeful.api.schema import EXAMPLES
from wakeful.conversations.models import Conversation
from wakeful.runners.outcomes import Failed, Reply, Usage

pytestmark = pytest.mark.usefixtures("clock")

HTMX = {"HX-Request": "true"}


def test_page_needs_signing_in(client, db):
    assert client.get("/timers").url == "/sign-in?next=/timers"
    assert "signed out" in client.get("/timers", headers=HTMX).text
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
    clock.skip(minutes=6)
    assert client.post("/sign-in", right).status_code == 429
    clock.skip(minutes=5)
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
    for path in (
        "/timers",
        "/conversations",
        "/executions",
        "/agents",
        "/overview",
        "/week",
        "/names/agents/q",
        "/names/conversations/q",
    ):
        assert not {"Private", "secret"} & set(browser.get(path).text.replace("<", " ").split())
    pages = [f"/conversations/{room}{more}" for more in ("", "/members", "/timers")]
    pages += [f"/wakeups/{id}", f"/schedules/{id}/edit", f"/executions/{execution.id}"]
    assert {browser.get(path).status_code for path in [*pages, "/agents/secret"]} == {404}
    posts = (f"/wakeups/{id}/cancel", f"/conversations/{room}/say")
    assert {browser.post(path, {"text": "x"}).status_code for path in posts} == {404}


def test_only_operators_manage_agents(as_, owner, ada, room):
    new = {"name": "hook", "webhook_url": "http://127.0.0.1:9/"}
    for path, data in [
        ("/agents", new),
        ("/agents/ops", {"key": ""}),
        ("/agents/ops/test", {}),
        ("/channels/1/remove", {}),
        ("/start", {}),
    ]:
        assert as_(ada).post(path, data).status_code == 403
    shown = as_(owner).post("/agents", new).text
    assert ("whsec_" in shown, "wk_" in shown) == (True, True)
    as_(owner).post("/agents/hook/on")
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
    Conversation.objects.filter(pk=room).update(creator=ada.principal)
    browser, path = as_(ada), f"/conversations/{room}/members"
    confirmed(browser, f"{path}/ops/remove", {})
    assert "no person or agent" in browser.post(path, {"add": "", "name": "nobody"}).text
    browser.post(
        path,
        {"save": "", "name": "Renamed", "initial-name": "room", "lead": "", "initial-lead": "lead"},
    )
    assert ada.get("conversations/renamed")["members"] == ["ada", "lead", "owner"]
    browser.post("/account", {"zone": "", "timezone": "asia/tokyo"})
    ada.timer(room, after_seconds=3600)
    assert "20:00" in browser.get("/timers").text


def test_chart_keeps_reminders_apart(clock, as_, owner, ops):
    ops.remind(delay_seconds=60)
    owner.schedule("ops", "in 1 minute x")
    clock.tick(minutes=1)
    today = as_(owner).get("/agents/ops").context["chart"].bars[-1]
    assert [(piece.label, piece.count) for piece in today.pieces] == [
        ("Reminders", 1),
        ("Scheduled", 1),
    ]


def test_queries_do_not_grow_with_the_rows(as_, owner, room, person, agent):
    browser, daily = as_(owner), owner.schedule(room, cron="0 9 * * *")
    paths = [
        "/timers",
        "/conversations",
        "/executions",
        "/agents",
        "/agents/ops",
        "/overview",
        "/week",
        "/events",
    ]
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


def test_form_that_is_sent_again_is_done_once_unless_it_was_refused(as_, ada, room):
    def send(**fields):
        body = urlencode({"csrfmiddlewaretoken": "page", "name": "new", **fields})
        return browser.post("/conversations", body, "application/x-www-form-urlencoded")

    browser = as_(ada)
    assert [send(members="nobody").status_code for _ in range(2)] == [200, 200]
    assert send().url == send().url != send(csrfmiddlewaretoken="other page").url


def test_week_shows_past_and_coming_with_what_is_cut(clock, as_, ada, room):
    ada.schedule(room, "every day at 11 @ops rounds", holidays="US")
    ada.schedule(room, "every day at 9:00 and 23:00 @ops late", quiet_hours="22:00-06:00")
    ada.schedule(room, "every minute, not between 10pm and 6am, often", notify_only=True)
    clock.tick(hours=1)
    answer_all(Failed("No."))

    def states(day, text):
        week = as_(ada).get(f"/week?day={day}").context["week"]
        return week, [(e.at.day, e.state) for e in week.entries if text in e.wakeup.text]

    week, daily = states("2027-01-13", "rounds")
    assert daily == [(13, "failed"), *((day, "coming") for day in range(14, 18))]
    assert states("2027-01-13", "late")[1][:3] == [(13, "quiet"), (14, "coming"), (14, "quiet")]
    assert states("2027-01-20", "rounds")[1][:2] == [(18, "holiday"), (19, "coming")]
    ((_, lane),) = week.lanes
    assert (len(week.entries), lane[-2:]) == (14, [(150, 16, "coming"), (166, 2, "quiet")])


def test_overview_has_what_needs_attention_and_totals(clock, as_, ada, room):
    failing, _ = (ada.schedule(room, f"every day at 11 @{name} go") for name in ("ops", "lead"))
    clock.tick(hours=1)
    for run in start():
        finish(run, Failed("No.") if run.agent.name == "ops" else Reply("Fine", usage=Usage(0.5)))
    context = as_(ada).get("/overview").context
    assert [row.wakeup.id for row in context["troubled"]] == [failing["id"]]
    assert [chart.bars[-1].total for chart in context["by_day"]] == ["2", "$0.50"]
    assert [(bar.name, bar.pieces[0].tone) for bar in context["by_agent"][0].bars] == [
        ("lead", "ran"),
        ("ops", "failed"),
    ]


def test_operator_finds_steers_and_erases_one_user(as_, owner, ada, ops):
    token = ops.post("agents/ops/tokens", {"key": "u/1"})["token"]
    reminder = Client(token, ops.principal).remind(message="Theirs", delay_seconds=600)
    assert as_(ada).get("/users?q=u/1").status_code == 403
    assert as_(ada).get(f"/wakeups/{reminder['id']}").status_code == 404
    browser = as_(owner)
    assert [
        "Theirs" in browser.get(path).text for path in ("/timers", "/users?q=u", "/users?q=u/1")
    ] == [False, False, True]
    browser.post(f"/wakeups/{reminder['id']}/cancel")
    assert ops.again(reminder)["status"] == "cancelled"
    browser.post(f"/users/{reminder['conversation']}/erase")
    assert "No user has that key" in browser.get("/users?q=u/1").text


def test_nobody_revokes_anothers_key(as_, owner, ada):
    as_(ada).post(f"/keys/{owner.key[:13]}/revoke")
    assert owner.get("me")["name"] == "owner"


def test_approval_in_chat_is_told_once(ada, room, manual, working):
    schedule = working.schedule(room, "daily at 9 look")
    before = len(ada.notices(room))
    ada.say(room, f"!approve {schedule['id']}")
    assert len(ada.notices(room)) == before + 1


def test_examples_in_the_docs_can_be_sent_as_they_stand(owner, ops):
    owner.post("conversations", {"name": "general"})
    paths = {"Agent": "agents", "Channel": "channels", "Conversation": "conversations"}
    paths |= {"Message": "conversations/general/messages", "Reminder": "agents/ops/reminders"}
    for name, path in paths.items():
        owner.post(path, EXAMPLES[f"{name}Input"])
    (
        owner.post("events", EXAMPLES["EventInput"], 202),
        owner.post("preview", EXAMPLES["PreviewInput"], 200),
    )
    for name in ("Timer", "Schedule"):
        made = owner.post(f"{name.lower()}s", EXAMPLES[f"{name}Input"])
        assert owner.edit(made, **EXAMPLES[f"{name}Changes"])["changed"]
        owner.steer(made, "postpone", **EXAMPLES["PostponeInput"])
    assert owner.steer(made, "pause", **EXAMPLES["PauseInput"])["status"] == "paused"


def test_lane_has_all_of_a_long_week_and_shows_a_hold(clock, as_, owner, agent):
    agent("off", autonomy=False)
    owner.patch("me", {"timezone": "Europe/Berlin"})
    clock.set("2027-10-24T21:59:00Z")
    owner.schedule("off", text="Go", cron="*/10 * * * *")
    ((_, lane),) = as_(owner).get("/week?day=2027-10-25").context["week"].lanes
    assert lane == [(0, 169, "waiting")]
