"""Pausing everything, and the pause in which a restored home starts."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.clients import answer_all, fire, inside, metrics_for, start
from wakeful.conversations.models import GeneralPause
from wakeful.runs import pausing
from wakeful.runs.settle import reap


@pytest.fixture(params=["workspace", "conversation"])
def scope(request, room):
    return {"conversation": room} if request.param == "conversation" else {}


def test_repeats_are_skipped_in_silence_and_single_times_wait(clock, owner, ada, room, scope):
    hourly, once = ada.schedule(room, "hourly x"), ada.schedule(room, "at 11 y")
    timer, own = ada.timer(room, after_seconds=60), ada.timer(room, after_seconds=60)
    ada.steer(own, "pause")
    owner.post("pause", scope, 200)
    clock.tick(hours=2), clock.tick(days=30, minutes=10)
    assert [each for each in ada.messages(room) if each["wakeup"]] == []
    assert "owner has paused everything" in ada.again(once)["warnings"][0]

    assert owner.post("resume", scope, 200)["overdue_count"] == 2
    fire()
    assert (ada.outcomes(once), ada.outcomes(timer)) == (["posted"], ["posted"])
    assert set(ada.outcomes(hourly)) == {"skipped"}
    assert sum(each["count"] for each in ada.firings(hourly)) == 30 * 24 + 2
    assert ada.again(own)["status"] == "paused"
    assert all("everything" in text for text in ada.notices(room))
    clock.tick(minutes=50)
    assert ada.outcomes(hourly)[-1] == "posted"


def test_window_that_passes_while_nothing_runs_has_the_same_result(clock, owner, ada, room, scope):
    daily, once = ada.schedule(room, "daily at 11 x"), ada.schedule(room, "at 11 y")
    owner.post("pause", scope | {"until": "2027-01-16T11:20"}, 200)
    clock.tick(days=3, hours=1, minutes=30)
    assert (set(ada.outcomes(daily)), ada.outcomes(once)) == ({"skipped"}, ["posted"])
    assert owner.get("pause") == []


def test_repeat_from_before_the_pause_is_not_skipped_by_it(clock, owner, ada, room, scope):
    monthly, daily = (ada.schedule(room, cron=cron) for cron in ("0 11 13 * *", "0 11 * * *"))
    clock.skip(hours=3)
    owner.post("pause", scope, 200)
    clock.tick(minutes=1)
    owner.post("resume", scope, 200), fire()
    assert (ada.outcomes(monthly), ada.outcomes(daily)) == (["posted"], ["missed"])


@pytest.mark.parametrize("is_postponed", [True, False])
def test_repeat_in_the_pause_is_skipped_though_an_earlier_one_waits(
    clock, owner, room, is_postponed
):
    hourly = owner.schedule(room, "hourly x")
    if is_postponed:
        owner.steer(hourly, "postpone", seconds=600)
    clock.skip(minutes=61)
    owner.post("pause", {"until": "2027-01-13T18:30"}, 200)
    clock.tick(hours=7, minutes=35)
    assert set(owner.outcomes(hourly)) == {"skipped"}


def test_skipping_spares_what_another_pause_holds_and_nags_and_idle_listeners(
    clock, owner, ada, room
):
    held, nagging = (
        ada.timer(room, after_seconds=120),
        owner.timer("ops", after_seconds=60, nag_seconds=600),
    )
    owner.schedule("ops", on_event="ci")
    clock.tick(minutes=1)
    owner.post("pause", {}, 200), ada.post("pause", {"conversation": room}, 200)
    clock.tick(hours=1)
    assert "owner has paused everything" in ada.command(room, "!resume_all skip")
    ada.post("pause", {"conversation": room}, 200)
    assert owner.post("resume", {"overdue": "skip"}, 200)["overdue"] == []
    ada.post("resume", {"conversation": room}, 200), fire()
    assert (ada.outcomes(held), owner.outcomes(nagging)) == (["posted"], ["posted"] * 2)


def test_member_does_not_shorten_anothers_pause_by_pausing(clock, owner, ada, room):
    owner.post("pause", {"conversation": room}, 200)
    assert "To end that sooner, resume it" in ada.command(room, "!pause_all for 1m")


def test_products_user_is_not_told_who_paused(clock, owner, bot):
    user = bot.user("u1")
    user.remind(delay_seconds=60), owner.post("pause", {}, 200)
    shown = str([user.get("pause"), user.get("reminders")])
    assert ("Everything is paused" in shown, "owner" in shown) == (True, False)


def test_pause_of_one_conversation_leaves_the_others(clock, owner, ada, room):
    elsewhere = owner.timer("ops", after_seconds=60)
    ada.post("pause", {"conversation": " Room"}, 200)
    clock.tick(minutes=1)
    assert owner.outcomes(elsewhere) == ["posted"]
    assert "Name one" in owner.post("pause", {"conversation": " "}, 400)["detail"]


def test_each_of_two_pauses_holds_until_its_own_end(clock, owner, ada, room):
    timer = ada.timer(room, after_seconds=60)
    owner.post("pause", {}, 200)
    assert "no pause of its own" in ada.post("resume", {"conversation": room}, 409)["detail"]
    ada.post("pause", {"conversation": room}, 200)
    clock.tick(minutes=1)
    owner.post("resume", {}, 200), fire()
    assert ada.outcomes(timer) == []
    ada.post("resume", {"conversation": room}, 200), fire()
    assert ada.outcomes(timer) == ["posted"]
    assert ada.post("resume", {"conversation": room}, 200)["pause"] is None


def test_end_can_be_moved_either_way(clock, owner, room):
    timer = owner.timer(room, after_seconds=60)
    for until in ("2027-01-13T11:00", "2027-01-20", "2027-01-13T13:00"):
        owner.post("pause", {"until": until}, 200)
        clock.tick(minutes=50)
    assert owner.outcomes(timer) == []
    clock.tick(minutes=30)
    assert owner.outcomes(timer) == ["posted"]
    assert "in the past" in owner.post("pause", {"until": "2027-01-01"}, 400)["detail"]


def test_queued_runs_wait_and_chat_goes_on(clock, owner, ada, room, scope):
    ada.timer(room, text="@ops tea", after_seconds=60)
    clock.tick(minutes=1)
    owner.post("pause", scope, 200)
    ada.say(room, "@ops hello")
    assert [run.message.text for run in answer_all()] == ["@ops hello"]
    assert len(owner.get("executions?waiting_for=paused")) == 1
    owner.post("resume", scope, 200)
    assert [run.message.task for run in answer_all()] == ["@ops tea"]


def test_events_and_loops_go_on_afterwards_and_nothing_is_run_by_hand(
    clock, owner, ada, room, scope
):
    listener = ada.schedule(room, on_event="ci")
    loop = ada.schedule(room, until_done=True, cron="*/10 * * * *")
    by_hand = ada.schedule(room, cron="0 9 1 * *")
    owner.post("pause", scope, 200)
    ada.emit(room)
    assert "everything is paused" in " ".join(ada.steer(by_hand, "run")["warnings"])
    clock.tick(days=3)
    assert answer_all() == []
    owner.post("resume", scope, 200)
    clock.tick(minutes=10)
    assert [ada.outcomes(each).count("posted") for each in (listener, loop, by_hand)] == [1, 1, 0]


def test_edit_or_own_resume_lifts_no_general_pause(clock, owner, ada, room, scope):
    timer = ada.timer(room, after_seconds=60)
    owner.post("pause", scope, 200)
    clock.tick(minutes=1)
    ada.edit(timer, text="Coffee"), ada.steer(timer, "pause"), ada.steer(timer, "resume")
    clock.tick(minutes=1)
    assert ada.outcomes(timer) == []
    owner.post("resume", scope, 200), fire()
    assert ada.outcomes(timer) == ["posted"]


def test_no_agent_lifts_it(owner, ada, lead, room):
    ada.say(room, "Go")
    ada.post("pause", {"conversation": room}, 200)
    for caller in (lead, inside(*start())):
        caller.post("resume", {"conversation": room}, 403)
        caller.say(room, "!resume_all")
    assert len(owner.get("pause")) == 1


def test_pausing_reads_no_wakeup(clock, owner, room):
    owner.timer(room, after_seconds=60)
    with CaptureQueriesContext(connection) as queries:
        owner.post("pause", {}, 200)
    assert not [each for each in queries if "wakeups_wakeup" in each["sql"]]


def test_crash_just_after_resuming_leaves_nothing_held(clock, owner, room):
    timer = owner.timer(room, after_seconds=60)
    owner.post("pause", {}, 200)
    clock.tick(minutes=1)
    GeneralPause.objects.update(until=timezone.now())
    pausing.release_stragglers(timezone.now()), fire()
    assert owner.outcomes(timer) == ["posted"]


def test_it_shows_everywhere(clock, owner, ada, room, as_):
    assert "paused everything in room, until Wed 13 Jan 2027, 12:00" in ada.command(
        room, "!pause all for 2h"
    )
    for path in ("/overview", "/timers", f"/conversations/{room}", "/agents", "/admin/"):
        assert "ada has paused everything in room" in as_(owner).get(path).text, path
    assert "wakeful_pauses 1" in metrics_for(owner)
    assert "is resumed" in ada.command(room, "!resume_all")
    assert "paused everything" not in as_(owner).get("/overview").text
    assert [each["action"] for each in owner.get("audit?kind=pause")] == ["resumed", "paused"]


@pytest.fixture
def restored(clock, ada, room):
    """A backup with one run under way and three wake-ups to come, restored 90 minutes later."""
    ada.say(room, "@ops pay")
    start()
    wakeups = [
        ada.schedule(room, "at 11 pay"),
        ada.schedule(room, "daily at 11 look"),
        ada.timer(room, after_seconds=86_400),
    ]
    taken_at = timezone.now()
    clock.skip(minutes=90)
    pausing.pause_restored_home(taken_at)
    clock.tick(hours=3)
    reap(timezone.now())
    clock.tick(minutes=10)
    assert answer_all() == []
    return wakeups


def test_restored_home_needs_the_operators_word(owner, ada, room, restored):
    refusal = owner.post("resume", {}, 400)
    assert "2 overdue wake-ups and 1 unfinished run" in refusal["fields"]["overdue"][0]
    listed = owner.post("resume", {"dry_run": True}, 200)
    assert {each["id"] for each in listed["overdue"]} == {each["id"] for each in restored[:2]}
    assert "revoked" in listed["warnings"][0]
    owner.post("pause", {"until": "2027-01-14"}, 409)
    ada.post("resume", {"overdue": "run"}, 403)
    assert len(owner.get("pause")) == 1


@pytest.mark.parametrize(
    ("word", "outcome", "runs"), [("run", "posted", 3), (" Skip", "skipped", 0)]
)
def test_operators_word_decides_all_that_is_overdue(clock, owner, restored, word, outcome, runs):
    owner.post("resume", {"overdue": word}, 200), fire()
    assert [owner.outcomes(each) for each in restored] == [[outcome], [outcome], []]
    assert len(answer_all()) == runs
    clock.tick(hours=20, minutes=21)
    assert [owner.outcomes(each)[-1] for each in restored[1:]] == ["posted", "posted"]


def test_restore_lists_one_whose_own_pause_has_ended_meanwhile(clock, owner, room):
    once = owner.schedule(room, "at 11 pay")
    owner.steer(once, "pause", until="2027-01-13T12:00")
    pausing.pause_restored_home(timezone.now())
    clock.skip(hours=5)
    assert owner.post("resume", {"overdue": "skip"}, 200)["overdue_count"] == 1
    fire()
    assert owner.outcomes(once) == ["skipped"]
