"""Keyed conversations: their tokens, their limits, and what people can see of them."""

import pytest

from tests.support.clients import Client, ask_gates, together
from wakeful.accounts.keys import revoke_key
from wakeful.conversations.models import Conversation
from wakeful.notifications.models import Notification

pytestmark = pytest.mark.usefixtures("clock")


def test_token_is_for_one_conversation_and_ends_in_time(clock, bot):
    made = bot.post("agents/bot/tokens", {"key": 42, "ttl_seconds": "90"})
    assert made["expires_at"] == "2027-01-13T10:01:30Z"
    assert bot.user(" 42 ").conversation == made["conversation"]
    assert bot.user("Ab").conversation != bot.user("ab").conversation
    user = Client(made["token"])
    assert [(each["key"], each["members"]) for each in user.get("conversations")] == [
        ("42", ["bot"])
    ]
    Client(made["token"].replace(".", ".1", 2)).get("me", 401)
    clock.skip(seconds=90)
    assert "expired" in user.get("me", 401)["detail"]


def test_only_the_agents_lasting_key_makes_tokens_and_they_end_with_it(owner, ops, bot):
    user = bot.user("u")
    for other in (owner, ops):
        other.post("agents/bot/tokens", {"key": "u"}, 403)
    assert ops.post("agents/me/tokens", {"key": "u"})["conversation"] != user.conversation
    revoke_key(bot.principal.keys.get())
    user.get("me", 401)


@pytest.mark.parametrize("key", ["", " ", "a\nb", "x" * 201, True, ["a"]])
def test_key_that_names_nobody_is_refused(bot, key):
    assert list(bot.set(key, 400)["fields"]) == ["conversation_key"]
    bot.post("agents/bot/tokens", {"key": key}, 400)
    bot.get("reminders?conversation_key=", 400)


def test_backend_creates_and_lists_by_key(bot):
    for path, body in {
        "reminders": {"message": "x", "delay_seconds": 60},
        "timers": {"text": "x", "after_seconds": 60},
        "schedules": {"request": "daily at 9 ask @owner's age"},
    }.items():
        made = [bot.post(path, body | {"conversation_key": key}) for key in "ab"]
        assert [each["id"] for each in bot.get(f"{path}?conversation_key=b")] == [made[1]["id"]]
        assert sorted(each["conversation_key"] for each in bot.get(path)) == ["a", "b"]
        assert bot.get(f"{path}?conversation_key=c") == []
    waiting = [bot.set(key, on_event="paid")["id"] for key in "ab"]
    event = bot.post("events", {"name": "paid", "conversation_key": "a"}, 202)
    assert event["matched"] == waiting[:1]
    assert [len(bot.get(f"events?conversation_key={key}")) for key in "ab"] == [1, 0]


def test_zone_is_the_users(bot):
    nine = {"delay_seconds": None, "fire_at": "2027-01-14T09:00"}
    user = bot.user("a", timezone="asia/tokyo")
    bot.user("a")
    assert bot.set("a", **nine)["fire_at"] == "2027-01-14T00:00:00Z"
    assert user.tool("list_reminders")["now"].endswith("+09:00")
    assert user.patch("me", {"timezone": "Europe/Paris"})["timezone"] == "Europe/Paris"
    (item,) = bot.batch([{"conversation_key": "a", "message": "x", **nine}])
    assert item["reminder"]["fire_at"] == "2027-01-14T08:00:00Z"
    assert (bot.set("b", **nine)["timezone"], bot.get("me")["timezone"]) == ("UTC", "UTC")


def test_caps_names_and_idempotency_keys_are_each_users(bot, settings):
    settings.WAKEFUL_REMINDER_MAX_PENDING, settings.WAKEFUL_REMINDER_MAX_PER_DAY = 1, 2
    for key in ("a", "b", None):
        first = bot.set(key, name="tea", idempotency_key="k")
        assert bot.set(key, 200, name="tea", idempotency_key="k")["id"] == first["id"]
        assert "1 pending" in bot.set(key, 429)["detail"]
        bot.steer(first, "cancel")
        bot.steer(bot.set(key), "cancel")
        assert "24 hours" in bot.set(key, 429)["detail"]


def test_agent_has_a_total(clock, owner, bot):
    assert owner.get("agents/bot")["max_pending"] == 1_000_000
    owner.patch("agents/bot", {"max_pending": 2})
    first, _ = bot.set("a"), bot.user("b").timer(None, after_seconds=600)
    assert "max_pending" in bot.set("c", 429)["detail"]
    clock.tick(minutes=1)
    items = [{"conversation_key": key, "message": "x", "delay_seconds": 60} for key in "cd"]
    assert [each["status"] for each in bot.batch(items)] == [201, 429]
    bot.steer(first, "snooze", 429)


def test_users_share_no_rate_and_a_new_token_brings_no_new_one(bot, settings):
    tokens = [bot.user("a"), bot.user("a", ttl_seconds=99), bot.user("b")]
    settings.WAKEFUL_RATE_LIMIT = 1
    assert [each.send("GET", "me").status_code for each in tokens] == [200, 429, 200]


@pytest.mark.parametrize("capacity", [1, 3])
def test_flood_of_one_user_is_not_ahead_of_another(clock, owner, bot, capacity):
    owner.patch("agents/bot", {"capacity": capacity})
    for n in range(5):
        bot.set("flood", message=str(n))
        bot.user("flood").schedule(None, text="x", at="2027-01-13T10:01", new_thread=True)
    clock.tick(minutes=1)
    (first,) = bot.claim()
    bot.set("calm")
    clock.tick(seconds=5), bot.steer(bot.get("reminders?conversation_key=calm")[0], "run")
    if capacity == 1:
        bot.finish(first)
    assert [run["conversation_key"] for run in bot.claim()] == ["calm"]


def test_history_is_the_users_and_a_timer_posts_as_the_agent(clock, bot):
    a, b = bot.user("a"), bot.user("b")
    a.say(a.conversation, "I like tea"), b.say(b.conversation, "I like coffee")
    timer = a.timer(None, text="Ask @owner", after_seconds=60)
    a.edit(timer, text="Ask @owner again")
    clock.tick(minutes=1)
    (run,) = bot.claim()
    assert (run["author"], run["conversation_key"], run["triggered_by"]) == ("bot", "a", "timer")
    assert [said["text"] for said in run["history"]] == ["I like tea"]


def test_users_stay_out_of_peoples_lists_but_operators_search(as_, owner, ada, bot):
    reminder, timer = bot.set("a", name="tea"), bot.user("a").timer(None, after_seconds=60)
    for path in (
        "wakeups",
        "reminders",
        "timers",
        "wakeups?name=tea",
        f"wakeups?id={timer['id'][:8]}",
    ):
        assert owner.get(path) == [], path
    assert owner.tool("list_reminders")["reminders"] == []
    assert not owner.tool("steer_wakeup", wakeup_id="tea", action="run")["success"]
    assert [each["name"] for each in owner.get("conversations")] == ["bot"]
    assert "Stretch" not in as_(owner).get("/timers").text

    assert len(owner.get("wakeups?conversation_key=a")) == 2
    assert (
        len(owner.get("agents/bot/reminders")) == len(owner.get(f"wakeups?id={timer['id']}")) == 1
    )
    assert reminder["id"] in as_(owner).get("/admin/reminders/reminder/?q=a").text
    assert ada.get("wakeups?conversation_key=a") == []


def test_nobody_joins_a_keyed_conversation(as_, owner, bot):
    here, browser = bot.user("a").conversation, as_(owner)
    member = {"conversation": here, "principal": owner.principal.pk}
    assert "only be erased" in browser.post("/admin/conversations/member/add/", member).text
    assert Conversation.objects.get(pk=here).members.count() == 1


@pytest.fixture
def alerts(owner):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9"})
    return lambda: [f"{each.title} {each.body}" for each in Notification.objects.order_by("id")]


def test_operator_decides_approvals_and_is_told_once(manual, clock, owner, ada, bot, alerts):
    asked = [bot.user(key).timer(None, text="SECRET", after_seconds=60) for key in "ab"]
    (alert,) = alerts()
    assert ("awaits approval" in alert, "SECRET" in alert) == (True, False)
    assert len(owner.get("timers?status=awaiting_approval")) == 2
    ada.steer(asked[0], "approve", 404), bot.user("a").steer(asked[0], "approve", 403)
    owner.steer(asked[0], "approve"), owner.steer(asked[1], "deny")
    clock.tick(minutes=1)
    assert [run["conversation_key"] for run in bot.claim()] == ["a"]


def test_owner_gets_one_alert_and_no_users_text(clock, bot, alerts):
    assert "Leave notify_only out" in bot.set("a", 400, notify_only=True)["detail"]
    bot.edit(bot.set("a", delay_seconds=10**6), 400, notify_only=True)
    for day in (1, 2):
        for key in "abc":
            bot.set(key, message="SECRET")
        clock.tick(minutes=1)
        first, *others = bot.claim()
        bot.finish(first, reply="SECRET")
        for run in others:
            bot.finish(run, error="SECRET")
        assert ["bot is failing" in each for each in alerts()] == [True] * day
        assert "SECRET" not in str(alerts())
        clock.skip(days=1)


def test_autonomy_and_removal_reach_every_user(clock, owner, bot):
    user, reminders = bot.user("a"), [bot.set(key) for key in "ab"]
    for is_on in (False, True):
        owner.patch("agents/bot", {"autonomy": is_on})
        assert [bot.again(each)["autonomy_hold"] for each in reminders] == [not is_on] * 2
    bot.steer(reminders[0], "run")
    owner.delete("agents/bot")
    user.get("me", 401)
    assert owner.get("wakeups?conversation_key=b&status=all")[0]["status"] == "cancelled"
    assert [each["status"] for each in owner.get("executions")] == ["cancelled"]


@pytest.mark.django_db(transaction=True)
def test_first_requests_at_once_make_one_conversation_and_keep_its_cap(bot, settings):
    settings.WAKEFUL_REMINDER_MAX_PENDING = 3
    item = {"conversation_key": "new", "message": "x", "delay_seconds": 60}
    together([lambda: bot.send("POST", "reminders", item), lambda: bot.batch([item] * 2)] * 3)
    assert len(bot.get("reminders")) == 3
    assert Conversation.objects.get(key="new").members.count() == 1


def test_slips_of_a_backend_reach_no_other_user_and_no_person(bot):
    timer = bot.user("alice").timer(None, after_seconds=60, name="tea")
    bot.post("timers/tea/cancel", None, 404)
    bot.post(f"timers/{timer['id']}/cancel?conversation_key=bob", None, 400)
    body = {"text": "x", "after_seconds": 60}
    bot.post("timers?conversation_key=alice", body, 400)
    bot.post("timers", body | {"conversation_key": None}, 400)
    assert bot.user("alice").post("timers/tea/cancel", None, 200)["id"] == timer["id"]


def test_busy_backend_and_a_users_chain_stop_nothing_else(clock, owner, bot, settings):
    owner.patch("agents/bot", {"max_chain_depth": 1})
    bot.set("a"), clock.tick(minutes=1)
    assert len(bot.claim()) == 1
    assert "in between" in bot.set("a", 429)["detail"]
    bot.set(None)
    settings.WAKEFUL_RATE_LIMIT = 2
    assert bot.send("GET", "me").status_code == 429
    assert bot.claim() == []


def test_users_have_no_checks_and_no_sources(owner, bot):
    owner.post("checks", {"name": "orders", "url": "http://127.0.0.1:9/"})
    for name in ("orders", "other"):
        assert "orders" not in bot.set("a", 400, check=name)["detail"]
    owner.post("sources", {"name": "hub", "kind": "plain", "join": ["a"]}, 400)


@pytest.mark.django_db(transaction=True)
def test_owner_is_told_of_failures_that_are_no_runs(clock, owner, bot, alerts, settings):
    settings.WAKEFUL_HOOK_FIRED = ["/no/such/program"]
    bot.user("a").schedule(None, "every minute SECRET")
    clock.tick(minutes=1), ask_gates()
    (alert,) = alerts()
    assert ("bot is failing" in alert, "SECRET" in alert + str(owner.get("audit"))) == (True, False)


def test_operator_can_list_runs_without_users(clock, owner, bot):
    bot.set("a"), bot.set(None), clock.tick(minutes=1)
    assert [each["conversation_key"] for each in owner.get("executions?keyed=false")] == [None]


def test_users_missed_schedule_says_so(clock, bot):
    user = bot.user("a")
    here = user.schedule(None, "in 5 minutes look", catch_up_seconds=60)["conversation"]
    clock.tick(hours=1)
    assert "has failed" in bot.user("a").notices(here)[0]
