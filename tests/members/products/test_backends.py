"""What a product's backend sets for its users, and what their models can't undo."""

import json
from datetime import datetime
from random import Random
from zoneinfo import ZoneInfo

import pytest

from tests.support.clients import Client, fire
from wakeful.conversations.models.conversation import keyed_workspace
from wakeful.wakeups.firing import batch

BERLIN, TOKYO, LA = "Europe/Berlin", "Asia/Tokyo", "America/Los_Angeles"


def briefing(key, **fields):
    return {"conversation_key": key, "request": "daily at 9 brief me", **fields}


def drain(bot, **result):
    runs = bot.claim()
    for run in runs:
        bot.finish(run, **result)
    return runs


@pytest.mark.parametrize(("seed", "more"), [(0, {}), (1, {"spread_seconds": 600})])
def test_traveller_gets_each_days_time_once(clock, bot, seed, more):
    random, zone = Random(seed), BERLIN
    bot.user("a", timezone=zone)
    schedule = bot.post("schedules", briefing("a", follow_zone=True, **more))
    days = []
    for _ in range(120):
        clock.tick(hours=1)
        for _ in range(2):
            for run in drain(bot):
                local = datetime.fromisoformat(run["scheduled_for"]).astimezone(ZoneInfo(zone))
                days.append((local.day, local.hour))
            if random.random() < 0.08:
                zone = random.choice([BERLIN, TOKYO, LA, "Pacific/Auckland", "Asia/Kolkata"])
                bot.user("a", timezone=zone), fire()
                assert bot.again(schedule)["timezone"] == zone
    assert days == [(14 + n, 9) for n in range(max(len(days), 4))]
    assert set(bot.outcomes(schedule)) == {"posted"}


def test_only_times_of_day_that_ask_for_it_follow(owner, bot, clock):
    owner.patch("agents/bot", {"defaults": {"follow_zone": True}})
    user = bot.user("a", timezone=BERLIN)
    moving = [
        user.remind(fire_at="2027-01-14T09:00"),
        user.remind(fire_at="2027-01-14T09:00:00+01:00"),
        user.edit(user.remind(fire_at="tomorrow at 8"), request="an hour later"),
        user.steer(user.remind(fire_at="tomorrow at 8"), "postpone", seconds=3600),
        user.schedule(None, "tomorrow at 9 call"),
        user.schedule(None, "every 2 days at 9 until Jan 14 call"),
    ]
    staying = [
        user.remind(delay_seconds=7200),
        *(user.remind(fire_at=at) for at in ("2 hours from now", "tomorrow 9am Tokyo time")),
        user.remind(fire_at="2027-01-14T09:00Z"),
        user.edit(user.schedule(None, "tomorrow at 7 call"), request="make it in 2 hours"),
        user.edit(user.schedule(None, "daily at 7 call"), request="at 9am Tokyo time"),
        user.schedule(None, "in 2 hours call"),
        user.schedule(None, text="Drink", every_seconds=5400),
        user.schedule(None, "every hour stand up"),
        user.schedule(None, "daily at 9am Tokyo time call"),
        user.schedule(None, "daily at 9 call", follow_zone=False),
    ]
    user.patch("me", {"timezone": LA})
    assert {user.again(each)["local_time"] for each in moving} == {"2027-01-14T09:00:00-08:00"}
    assert [user.again(each)["fire_at"] for each in staying] == [e["fire_at"] for e in staying]


def test_times_that_a_flight_east_has_passed_are_made_up_for_after_quiet_hours(clock, bot):
    bot.user("a", timezone=LA)
    options = {"request": "daily at 8am and noon pills", "quiet_hours": "22:00-06:00"}
    schedule = bot.post("schedules", briefing("a", follow_zone=True, **options))
    clock.tick(hours=4), bot.user("a", timezone=TOKYO), fire()
    assert bot.firings(schedule) == []
    clock.tick(hours=7)
    assert (len(drain(bot)), sum(each["count"] for each in bot.firings(schedule))) == (1, 2)


def test_edit_after_a_flight_west_repeats_no_day(clock, bot):
    bot.user("a", timezone=BERLIN)
    schedule = bot.post("schedules", briefing("a", follow_zone=True))
    clock.tick(hours=22)
    user = bot.user("a", timezone=LA)
    assert user.edit(schedule, request="weekdays only")["local_time"].startswith("2027-01-15T09")


def test_replacement_that_awaits_approval_keeps_a_move(owner, bot, settings):
    bot.user("a", timezone=BERLIN)
    schedule = bot.post("schedules", briefing("a", follow_zone=True, name="n"))
    settings.WAKEFUL_PERMISSION_MODE = "manual"
    bot.post("schedules", briefing("a", follow_zone=True, name="n", request="daily at 9 go"), 200)
    bot.user("a", timezone=TOKYO)
    assert owner.steer(schedule, "approve")["local_time"].endswith("T09:00:00+09:00")


def test_skip_and_pause_outlast_a_persons_move(clock, ada, owner, room):
    skipped, paused = (ada.schedule(room, "daily at 9 @ops look", follow_zone=True) for _ in "ab")
    others = owner.schedule(room, "daily at 9 @ops look", follow_zone=True)
    ada.steer(skipped, "skip"), ada.steer(paused, "pause")
    ada.patch("me", {"timezone": TOKYO})
    assert ada.again(skipped)["local_time"] == "2027-01-15T09:00:00+09:00"
    assert ada.steer(paused, "resume")["local_time"] == "2027-01-14T09:00:00+09:00"
    assert ada.again(others)["timezone"] == "UTC"


def test_user_can_only_pause_what_is_locked_and_lift_that_pause(clock, owner, ada, room, bot):
    locked = bot.post("schedules", briefing("a", locked=True, name="news", daily_budget_usd=0.05))
    clock.tick(hours=23)
    (run,) = bot.claim()
    for user in (bot.user("a"), Client(run["token"])):
        for fields in ({"cron": "* * * * *"}, {"locked": False}, {"request": "at 10"}):
            user.edit(locked, 403, **fields)
        for verb in ("cancel", "skip", "run", "snooze", "postpone", "done"):
            user.steer(locked, verb, 403)
        user.schedule(None, "every minute spend", 403, name="News")
        user.post("wakeups/apply", {"schedule": [{"name": "news", "request": "daily spend"}]}, 400)
        user.schedule(None, "daily at 9 tea", 403, locked=True)
        user.steer(locked, "pause"), user.steer(locked, "resume")
    user.steer(locked, "pause"), bot.steer(locked, "pause")
    user.steer(locked, "resume", 403), user.steer(locked, "pause", 403, until="in 1 hour")
    assert bot.steer(locked, "resume")["cron"] == "0 9 * * *"
    assert owner.edit(locked, locked=False)["locked"] is False
    ada.schedule(room, "daily at 9 tea", 400, locked=True)


def test_approval_of_an_earlier_replacement_keeps_what_was_set_since(settings, owner, bot):
    schedule = bot.post("schedules", briefing("a", name="news"))
    settings.WAKEFUL_PERMISSION_MODE = "manual"
    bot.user("a").schedule(None, "daily at 10 brief me", 200, name="news", retries=1)
    owner.edit(schedule, locked=True, daily_budget_usd=1, retries=2)
    approved = owner.steer(schedule, "approve")
    assert (approved["locked"], approved["daily_budget_usd"]) == (True, 1)
    assert (approved["cron"], approved["retries"]) == ("0 10 * * *", 1)


@pytest.mark.parametrize("until_done", [True, False])
@pytest.mark.parametrize("by_verb", [True, False])
def test_locked_loop_ends_on_done_only_if_it_was_set_to(clock, bot, until_done, by_verb):
    fields = {"text": "Go on", "back_to_back": True, "until_done": until_done, "locked": True}
    loop = bot.post("schedules", {"conversation_key": "a", **fields})
    clock.tick(minutes=1)
    (run,) = bot.claim()
    Client(run["token"]).steer(loop, "postpone", 403)
    if by_verb:
        Client(run["token"]).steer(loop, "done", 200 if until_done else 403)
    bot.finish(run, reply="Enough." if by_verb else "Enough.\nDONE")
    assert bot.again(loop)["status"] == ("fired" if until_done else "pending")


def test_locked_wakeup_follows_only_a_locked_one(bot):
    leader = bot.post("schedules", briefing("a"))
    fields = {"conversation_key": "a", "text": "Sum up", "after": leader["id"]}
    assert "Lock that" in bot.post("schedules", fields | {"locked": True}, 400)["detail"]
    follower = bot.post("schedules", fields)
    bot.edit(follower, 400, locked=True)
    bot.edit(leader, locked=True)
    assert bot.edit(follower, locked=True)["locked"]


def test_user_never_raises_a_budget(owner, bot):
    schedule, user = (
        bot.post("schedules", briefing("a", name="n", daily_budget_usd=1)),
        bot.user("a"),
    )
    for budget in (500, None):
        user.edit(schedule, 403, daily_budget_usd=budget)
    assert user.schedule(None, "daily at 8 go", 200, name="n")["daily_budget_usd"] == 1
    assert user.edit(schedule, daily_budget_usd=0.5)["daily_budget_usd"] == 0.5
    owner.patch("agents/bot", {"defaults": {"daily_budget_usd": 2}})
    user.remind(status=403, delay_seconds=60, daily_budget_usd=3)
    user.patch("agents/me", {"user_daily_budget_usd": 9}, 403)
    bot.patch("agents/me", {"user_daily_budget_usd": 9, "daily_budget_usd": None}, 403)
    assert bot.patch("agents/me", {"user_daily_budget_usd": 9})["user_daily_budget_usd"] == 9


def test_user_who_spends_their_share_holds_up_nobody_else(clock, owner, bot):
    assert owner.patch("agents/bot", {"daily_budget_usd": 10})["user_daily_budget_usd"] == 1
    assert owner.patch("agents/bot", {"daily_budget_usd": 20})["user_daily_budget_usd"] == 1
    bot.set("big"), bot.set("big", message="Queued"), clock.tick(minutes=1)
    drain(bot, reply="Done", cost_usd=1.5)
    held, pills = bot.set("big"), bot.set("small")
    clock.tick(minutes=1)
    assert [run["wakeup"] for run in drain(bot)] == [pills["id"]]
    assert "budget" in bot.again(held)["warnings"][-1]
    late = bot.set("big")
    assert late["next"] == ["2027-01-14T00:00:00Z"]
    bot.steer(late, "cancel")
    assert [run["waiting_for"] for run in bot.get("executions?status=queued")] == ["budget"]
    assert ["big" in each for each in owner.notices("bot")] == [False]
    assert [row["cost_usd"] for row in bot.get("report?conversation_key=big")] == [1.5]
    bot.get("report?conversation_key=", 400)
    bot.patch("agents/me", {"user_daily_budget_usd": 2}), fire()
    assert len(drain(bot) + drain(bot) + drain(bot)) == 2


def test_defaults_fill_in_what_is_not_named(owner, ada, room, bot, wakeful):
    given = '{"retries": "3", "quiet_hours": "22:00-06:00", "silent": false}'
    wakeful("agent", "update", "bot", "--defaults", given)
    user = bot.user("a")
    late = user.tool("set_reminder", message="Pills", fire_at="2027-01-13T23:00")["reminder"]
    assert (late["retries"], late["quiet_hours"]) == (3, None)
    hourly = user.schedule(None, "every hour drink", retries=0)
    assert (hourly["retries"], hourly["quiet_hours"]) == (0, "22:00-06:00")
    assert user.schedule(None, "daily at 23:00 pills")["quiet_hours"] is None
    user.schedule(None, "every hour stretch", name="n", retries=0, quiet_hours=None)
    assert user.schedule(None, "every hour stretch", 200, name="n")["changed"] == {}
    owner.patch("agents/ops", {"defaults": {"retries": 2}})
    retries = [ada.schedule(room, f"daily at 9 {m} go")["retries"] for m in ("@ops", "@ops @lead")]
    assert retries == [2, 0]
    for bad in (
        {"allow": ["Bash"]},
        {"locked": True},
        {"retries": 99},
        {"timeout_seconds": 1e4},
        [],
    ):
        assert "defaults" in owner.patch("agents/bot", {"defaults": bad}, 400)["fields"]
    assert owner.patch("agents/bot", {"defaults": None})["defaults"] == {}


def test_batch_of_schedules_fares_as_each_would_alone(bot, django_assert_max_num_queries):
    bot.user("a", timezone=TOKYO)
    items = [briefing("a", name="n"), briefing("b", request="at 9"), briefing("c", request="huh")]
    items += [briefing("a", name="n", request="daily at 8 go"), {"conversation_key": "d"}]
    send = ("schedules/batch", items, 200, {"Idempotency-Key": "k"})
    results = bot.post(*send)
    assert [each["status"] for each in results] == [201, 400, 400, 200, 400]
    assert results[0]["schedule"]["timezone"] == TOKYO
    assert [each["status"] for each in bot.post(*send)] == [200, 400, 400, 200, 400]
    with django_assert_max_num_queries(30):
        bot.post("schedules/batch", [briefing(n) for n in range(50)], 200)


def test_batch_of_schedules_awaits_approval(bot, manual):
    (result,) = bot.post("schedules/batch", [briefing("a")], 200)
    assert result["schedule"]["status"] == "awaiting_approval"


def test_single_time_goes_ahead_of_briefings_and_starves_none(clock, owner, bot, monkeypatch):
    owner.patch("agents/bot", {"capacity": 50}), monkeypatch.setattr(batch, "BATCH_SIZE", 5)
    bot.post("schedules/batch", [briefing(n) for n in range(20)], 200)
    single = bot.set(19, delay_seconds=23 * 3600 + 2)
    clock.skip(hours=23, seconds=2)
    batch.fire_due(datetime.now().astimezone())
    assert bot.again(single)["status"] == "firing"
    fire()
    assert [bot.claim(1)[0]["triggered_by"] for _ in range(2)] == ["reminder", "schedule"]
    bot.batch(
        [{"conversation_key": f"u{n}", "message": "x", "delay_seconds": 60} for n in range(9)]
    )
    clock.skip(seconds=60), fire()
    kinds = [run["triggered_by"][0] for n in (1, 1, 1, 1, 1, 5) for run in bot.claim(n)]
    assert ("".join(kinds[:5]), kinds.count("s")) == ("rrrrs", 2)


def test_use_of_a_users_token_starts_a_new_chain(clock, owner, bot):
    def go_on(status=201):
        clock.tick(minutes=1)
        (run,) = bot.claim()
        Client(run["token"], bot.principal).remind(status=status, delay_seconds=60)
        bot.finish(run)

    owner.patch("agents/bot", {"max_chain_depth": 3})
    (user := bot.user("a")).remind(delay_seconds=60)
    go_on(), go_on(), user.get("reminders"), go_on(), go_on()
    bot.user("b").get("reminders"), bot.get("reminders"), go_on(429)


def test_export_has_all_of_one_user_and_nothing_of_another(clock, owner, ada, bot, tmp_path):
    key = "a/export"
    user = bot.user(key, timezone=BERLIN)
    user.remind(message="Mine", delay_seconds=60, data={"n": 1}), bot.set("b", message="Theirs")
    user.emit(None, "paid", sum=5), clock.tick(minutes=1)
    for run in bot.claim():
        Client(run["token"]).post(f"executions/{run['id']}/steps", {"title": run["text"]})
        bot.finish(run, reply=f"Told: {run['text']}", cost_usd=0.1)
    (folder := keyed_workspace(user.conversation)).mkdir(parents=True)
    (folder / "notes").write_text("Likes tea"), (secret := tmp_path / "secret").write_text("Theirs")
    (folder / "link").symlink_to(secret)
    found = bot.get(path := f"agents/bot/conversations/{key}/export")
    assert (found == owner.get(path), "Theirs" in json.dumps(found)) == (True, False)
    (wakeup,), (run,) = found["wakeups"], found["executions"]
    assert (wakeup["data"], wakeup["firings"][0]["outcome"]) == ({"n": 1}, "posted")
    assert (run["steps"][0]["title"], found["messages"][-1]["text"]) == ("Mine", "Told: Mine")
    assert (found["events"][0]["data"], found["files"][0]["text"]) == ({"sum": 5}, "Likes tea")
    assert (found["timezone"], len(found["spending"])) == (BERLIN, 2)
    user.get(path, 403), ada.get(path, 403)
    bot.delete(f"agents/bot/conversations/{key}"), bot.get(path, 404)
