import pytest

from tests.support import clients
from tests.support.clients import brief, finish, fire, inside, start, together
from wakeful.runners.outcomes import Failed
from wakeful.wakeups.models import Wakeup

PATH = "agents/ops/reminders"


def look(client, reminder):
    return client.get(f"agents/{reminder['agent']}/reminders/{reminder['id']}")


def cancel(client, reminder, status=200):
    return client.post(f"{PATH}/{reminder['id']}/cancel", status=status)


def test_reminder_wakes_its_agent_at_home_with_its_options(clock, owner, ops):
    options = {"model": "cheap", "timeout_seconds": 30, "allowed_tools": ["Read", "Bash(a, b)"]}
    reminder = ops.remind(delay_seconds=7200, **options)
    assert reminder["id"].startswith("rem_")
    assert reminder["next"] == [reminder["fire_at"]] == ["2027-01-13T12:00:00Z"]
    clock.tick(hours=2)

    [attempt] = start()
    told = clients.told(attempt)
    assert told["message"] == f"[Reminder {reminder['id']}] Check the PR"
    assert (told["triggered_by"], told["scheduled_for"]) == ("reminder", reminder["fire_at"])
    assert options.items() <= told.items()
    assert look(ops, reminder)["status"] == "firing"

    finish(attempt, "Merged")
    assert look(ops, reminder)["status"] == "fired"
    assert owner.texts("ops")[-1] == "Merged"
    [execution] = ops.get("executions?triggered_by=reminder")
    assert (execution["wakeup"], execution["status"]) == (reminder["id"], "succeeded")
    assert ops.get("executions?triggered_by=schedule") == []


def test_reminder_fails_with_its_execution(clock, ops):
    reminder = ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    finish(*start(), Failed("It broke."))
    assert (look(ops, reminder)["status"], look(ops, reminder)["reason"]) == ("failed", "It broke.")
    cancel(ops, reminder, 409)


def test_reminder_posts_in_the_thread_and_zone_where_it_was_set(clock, ada, room):
    ada.patch("me", {"timezone": "Asia/Tokyo"})
    root = ada.say(room, "@ada a topic")
    ada.say(room, "@ops look again at eight", thread=root["id"])
    [attempt] = start()
    inside(attempt).remind(fire_at="2027-01-13T20:00")
    finish(attempt)
    clock.tick(hours=1)
    last = ada.messages(room)[-1]
    assert (last["author"], last["origin"], last["thread"]) == ("ops", "reminder", root["id"])


def test_reminders_are_self_only(owner, ada, lead, ops):
    reminder = ops.remind(delay_seconds=60)
    for stranger in (lead, ada):
        stranger.remind("ops", 403, delay_seconds=60)
        stranger.get(PATH, 403)
        stranger.get(f"{PATH}/{reminder['id']}", 403)
        cancel(stranger, reminder, 403)
    lead.get("agents/nobody/reminders", 403)
    lead.post(f"agents/lead/reminders/{reminder['id']}/cancel", status=404)
    owner.get("agents/nobody/reminders", 404)
    assert owner.remind("OPS", delay_seconds=60)["created_by"] == "owner"
    assert cancel(owner, reminder)["status"] == "cancelled"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"delay_seconds": 59}, 400),
        ({"delay_seconds": 60}, 201),
        ({"delay_seconds": 30 * 86_400}, 201),
        ({"delay_seconds": 30 * 86_400 + 1}, 400),
        ({"fire_at": "2027-01-13T10:00:59Z"}, 400),
        ({"fire_at": "2027-02-12T10:00:01Z"}, 400),
        ({}, 400),
        ({"delay_seconds": 60, "fire_at": "2027-01-14T10:00Z"}, 400),
        ({"delay_seconds": 60, "timeout_seconds": 900}, 201),
        ({"delay_seconds": 60, "timeout_seconds": 901}, 400),
    ],
)
def test_bounds(clock, ops, fields, status):
    ops.remind(status=status, **fields)
    assert Wakeup.objects.count() == (status == 201)


def test_past_time_is_refused_with_the_present_time_and_zone(clock, ops, settings):
    settings.WAKEFUL_TIMEZONE = "Europe/Prague"
    detail = ops.remind(status=400, fire_at="2026-01-13T12:00")["detail"]
    assert "in the past. It is now Wed 13 Jan 2027, 11:00 (Europe/Prague)" in detail


def test_pending_cap_is_freed_by_a_cancel(ops):
    reminders = [ops.remind(delay_seconds=60) for _ in range(25)]
    assert "25 pending" in ops.remind(status=429, delay_seconds=60)["detail"]
    cancel(ops, reminders[0])
    ops.remind(delay_seconds=60)


def test_daily_cap_counts_cancelled_ones_for_24_hours(clock, ops):
    for _ in range(100):
        cancel(ops, ops.remind(delay_seconds=60))
    clock.skip(hours=23)
    assert "100 reminders in 24 hours" in ops.remind(status=429, delay_seconds=60)["detail"]
    clock.skip(hours=1)
    ops.remind(delay_seconds=60)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("cap", ["WAKEFUL_REMINDER_MAX_PENDING", "WAKEFUL_REMINDER_MAX_PER_DAY"])
def test_caps_hold_under_parallel_requests(ada, ops, room, settings, cap):
    setattr(settings, cap, 5)
    ada.say(room, "@ops go")
    body, clients = {"message": "Go", "delay_seconds": 60}, [ops, inside(*start())] * 8
    answers = together([lambda c=client: c.send("POST", PATH, body) for client in clients])
    assert sorted(answer.status_code for answer in answers) == [201] * 5 + [429] * 11


def test_listing_is_pending_by_default_and_soonest_first(ops):
    late, gone, soon = (ops.remind(delay_seconds=seconds) for seconds in (300, 200, 100))
    cancel(ops, gone)
    assert [r["id"] for r in ops.get(PATH)] == [soon["id"], late["id"]]
    assert [r["id"] for r in ops.get(f"{PATH}?status=ALL")] == [soon["id"], gone["id"], late["id"]]
    assert "pending" in ops.get(f"{PATH}?status=soon", 400)["detail"]


def test_cancel(clock, ops):
    cancelled, fired = ops.remind(delay_seconds=60), ops.remind(delay_seconds=60)
    assert cancel(ops, cancelled) == cancel(ops, cancelled)
    clock.tick(minutes=1)
    [attempt] = start()
    assert "firing" in cancel(ops, fired, 409)["detail"]
    finish(attempt)
    assert "fired" in cancel(ops, fired, 409)["detail"]
    cancel(ops, {"id": "rem_unknown"}, 404)


def test_reminder_is_held_while_autonomy_is_off(clock, owner):
    assert owner.post("agents", {"name": "new"})["autonomy"] is False
    reminder = owner.remind("new", delay_seconds=60)
    assert reminder["autonomy_hold"]
    assert any("autonomy is off" in warning for warning in reminder["warnings"])
    clock.tick(days=2)
    assert (look(owner, reminder)["status"], start()) == ("pending", [])

    owner.patch("agents/new", {"autonomy": True})
    assert not look(owner, reminder)["autonomy_hold"]
    fire()
    assert "late" in brief(*start()).message


def test_turning_autonomy_off_holds_what_was_set_before(clock, owner, ops):
    reminder = ops.remind(delay_seconds=60)
    owner.patch("agents/ops", {"autonomy": False})
    assert look(ops, reminder)["autonomy_hold"]
    clock.tick(minutes=1)
    assert start() == []


def test_reminder_whose_agent_leaves_fires_at_home(clock, owner, room):
    owner.say(room, "@ops later")
    inside(*start()).remind(delay_seconds=60)
    owner.delete("conversations/room/members/ops")
    clock.tick(minutes=1)
    assert [message["origin"] for message in owner.messages("ops")] == ["reminder"]


def test_reminders_end_with_their_agent(clock, owner, ops, room):
    owner.say(room, "@ops later")
    inside(*start()).remind(delay_seconds=60)
    ops.remind(delay_seconds=60)
    owner.delete("agents/ops")
    clock.tick(minutes=1)
    assert list(Wakeup.objects.values_list("status", flat=True)) == ["cancelled"] * 2
    assert start() == []


def test_claude_agent_can_name_tools_but_not_write_their_rules(agent):
    bot = agent("bot", preset="claude", command="true")
    refusal = bot.remind(delay_seconds=60, allowed_tools=["Bash(rm:*)"], status=400)
    assert "Name whole tools" in refusal["detail"]
