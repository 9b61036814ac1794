import pytest
from django.utils import timezone

from tests.support.clients import answer_all, path_of, start
from wakeful.bridges.outbox import count_as_undelivered
from wakeful.conversations.models import Message
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def posted(client, wakeup):
    return [(f["due_at"][8:16], f["cause"]) for f in client.firings(wakeup) if f["message"]]


def test_restart_does_not_wake_paused_work(clock, ada, room):
    paused, other = (ada.schedule(room, f"daily at 11 {task}") for task in "xy")
    ada.steer(paused, "pause")
    clock.tick(minutes=90)
    assert (ada.outcomes(paused), ada.outcomes(other)) == ([], ["posted"])


def test_resume_replays_nothing_and_says_who_did_what(clock, owner, ada, room):
    timer = ada.timer(room, cron="0 * * * *")
    assert ada.steer(timer, "pause", reason="Holiday")["next"] == []
    clock.tick(hours=3, minutes=5)
    assert owner.steer(timer, "resume")["fire_at"] == "2027-01-13T14:00:00Z"
    clock.tick()
    assert [(f["outcome"], f["count"]) for f in ada.firings(timer)] == [("skipped", 3)]
    assert [(c["actor"], c["action"], c["note"]) for c in ada.get(f"{path_of(timer)}/changes")] == [
        ("owner", "resumed", ""),
        ("ada", "paused", "Holiday"),
    ]


def test_one_time_that_passed_in_a_pause_fires_on_resume(clock, ada, room):
    schedule = ada.steer(ada.schedule(room, "at 11 x"), "pause")
    clock.tick(days=3)
    ada.steer(schedule, "resume")
    clock.tick()
    assert ada.outcomes(schedule) == ["posted"]


def test_run_now_leaves_the_cadence(clock, ada, room):
    schedule = ada.schedule(room, "every 24 hours from 07:00 x", quiet_hours="12:00-14:00")
    clock.tick(hours=3)
    for _ in range(2):
        assert ada.steer(schedule, "run")["fire_at"] == "2027-01-14T07:00:00Z"
    assert [(f["outcome"], f["manual"]) for f in ada.firings(schedule)] == [("posted", True)] * 2


def test_run_now_keeps_a_pause_and_obeys_autonomy(owner, ada, room):
    schedule = ada.steer(ada.schedule(room, cron="0 9 * * *"), "pause")
    assert ada.steer(schedule, "run")["status"] == "paused"
    owner.patch("agents/ops", {"autonomy": False})
    assert "It was not run" in ada.steer(schedule, "run")["warnings"][-1]
    assert sorted(ada.outcomes(schedule)) == ["posted", "skipped"]


def test_snooze_is_one_repeat(clock, ada, room):
    schedule = ada.schedule(room, "daily at 11 pills", notify_only=True)
    clock.tick(hours=1)
    assert "next due Wed 13 Jan 2027, 11:30" in ada.command(room, "!snooze 30m")
    for minutes in (30, 30, 23 * 60):
        clock.tick(minutes=minutes)
    assert posted(ada, schedule) == [
        ("13T11:00", "rule"),
        ("13T11:30", "snooze"),
        ("14T11:00", "rule"),
    ]


def test_snooze_brings_back_one_that_has_fired(clock, ops):
    reminder = ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    answer_all()
    result = ops.tool("steer_wakeup", id=reminder["id"], action="snooze", seconds="600")
    assert result["reminder"]["status"] == "pending"
    clock.tick(minutes=10)
    assert (len(answer_all()), ops.again(reminder)["status"]) == (1, "fired")


def test_it_nags_until_done_and_again_the_next_day(clock, ada, room):
    schedule = ada.schedule(room, "daily at 11 pills, nag me every 30 minutes", notify_only=True)
    for _ in range(4):
        clock.tick(minutes=30)
    assert "Marked done" in ada.command(room, "!done")
    for minutes in (60, 22 * 60, 30):
        clock.tick(minutes=minutes)
    assert [time for time, _ in posted(ada, schedule)] == [
        *("13T11:00", "13T11:30", "13T12:00", "14T11:00", "14T11:30")
    ]


def test_nagging_is_bounded(clock, ada, room):
    timer = ada.timer(room, after_seconds=60, nag_seconds=60, max_nags=2)
    for _ in range(6):
        clock.tick(minutes=1)
    assert (len(posted(ada, timer)), ada.again(timer)["status"]) == (3, "fired")
    assert ["not marked done after 2 nags" in each for each in ada.notices(room)] == [True]


def test_chase_ends_when_they_reply(clock, owner, ada, room):
    thread = ada.say(room, "@owner the invoice?")["id"]
    chase = ada.schedule(room, "chase in 2 hours unless they reply", thread=thread)
    named = ada.timer(room, after_seconds=7200, unless_reply="ops")
    owner.say(room, "@ada elsewhere")
    owner.say(room, "!list_schedules", thread=thread)
    assert [ada.again(each)["status"] for each in (chase, named)] == ["pending"] * 2
    owner.say(room, "@ada paid", thread=thread)
    owner.say(room, "@ops well?")
    answer_all()
    assert [ada.again(each)["reason"] for each in (chase, named)] == [
        "owner replied first.",
        "ops replied first.",
    ]


def test_timer_that_failed_deliveries_can_be_resumed(clock, ada, room):
    timer = ada.timer(room, after_seconds=60)
    Wakeup.objects.update(mentions=[], timezone="UTC", quiet_hours="broken")
    for _ in range(5):
        clock.tick(minutes=1)
    Wakeup.objects.update(quiet_hours=None)
    assert ada.again(timer)["status"] == "cancelled"
    ada.steer(timer, "resume")
    clock.tick()
    assert ada.outcomes(timer) == ["failed", "posted"]


@pytest.mark.parametrize("verb", ["pause", "resume", "run", "snooze"])
def test_cancelled_one_stays_so(ada, room, verb):
    ada.steer(ada.steer(ada.timer(room, after_seconds=60), "cancel"), verb, 409)


def test_why_has_the_firings_and_the_holds(clock, owner, ada, room, wakeful):
    schedule = ada.schedule(room, "hourly @ops check")
    clock.tick(hours=1)
    start()
    clock.tick(hours=1)
    owner.patch("agents/ops", {"autonomy": False})
    why = ada.get(f"{path_of(schedule)}/why")
    assert "12:00 (UTC): skipped. Its last run had not ended." in why["firings"][0]
    assert "autonomy is off" in why["holds"][1]
    assert wakeful("why", schedule["id"][4:8]) == wakeful("why", schedule["id"])
    assert wakeful("why", schedule["id"]).strip() == ada.command(room, f"!why {schedule['id']}")


def test_snooze_after_done_is_one_firing_and_no_more(clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *")
    clock.tick(hours=1)
    ada.steer(timer, "done")
    assert ada.steer(timer, "snooze")["next"] == ["2027-01-13T11:10:00Z"]
    clock.tick(minutes=10)
    assert ada.again(timer)["status"] == "fired"


def test_bare_done_means_the_last_that_could_be_seen(clock, ada, room):
    nagging = ada.timer(room, after_seconds=60, nag_seconds=600)
    ada.schedule(room, "every 2 minutes quietly check the inbox")
    clock.tick(minutes=1), clock.tick(minutes=1)
    assert nagging["id"] in ada.command(room, "!done")


def test_resume_makes_up_for_an_undelivered_last_run_and_no_more(clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *", max_runs=1)
    clock.tick(hours=1)
    count_as_undelivered(Message.objects.get(wakeup_id=timer["id"]), "Muted.", timezone.now())
    ada.steer(timer, "resume")
    clock.tick()
    assert (ada.again(timer)["status"], ada.again(timer)["next"]) == ("fired", [])
