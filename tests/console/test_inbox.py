from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, finish, start
from wakeful.runners.outcomes import Asked, Failed, Reply, Usage
from wakeful.runners.questions import Question

pytestmark = pytest.mark.usefixtures("clock")


def counts(client):
    return {part: count for part, count in client.get("inbox")["counts"].items() if count}


def test_each_thing_stays_until_it_is_dealt_with(clock, owner, ada, person, room):
    ada.schedule(room, "daily at 11 @ops look")
    clock.tick(hours=20)
    ada.say(room, "Go"), answer_all(Failed("No."))
    ada.say(room, "Go"), finish(asking := start()[0], Asked(Question("Which?")))
    ada.steer(ada.schedule(room, "on Friday at 9 quietly @ops check"), "run")
    answer_all("The disk is full")
    clock.skip(minutes=30)
    all_of_it = {"questions": 1, "wakeups": 1, "misses": 1, "failures": 1, "unread": 1}
    assert (counts(ada), counts(person("stranger"))) == (all_of_it, {})

    ada.post("inbox", status=200)
    assert counts(ada) == {"questions": 1, "wakeups": 1}
    assert counts(owner) == {"questions": 1, "wakeups": 1, "unread": 1}
    ada.post(f"executions/{asking.id}/cancel", status=200)
    assert counts(ada) == {"wakeups": 1}


def test_what_came_after_the_page_is_not_dismissed(clock, as_, ada, room):
    ada.say(room, "Go"), answer_all(Failed("No."))
    shown_at = as_(ada).get("/overview").context["shown_at"]
    clock.skip(seconds=1)
    ada.say(room, "Go"), answer_all(Failed("No."))
    as_(ada).post(f"/inbox/failures/{shown_at}")
    assert counts(ada) == {"failures": 1}
    ada.post("inbox", {"before": (timezone.now() - timedelta(1)).isoformat()}, 200)
    assert counts(ada) == {"failures": 1}


def test_retry_and_run_now_clear_theirs(clock, ada, room):
    lost = ada.schedule(room, "at 11 @ops look")
    clock.tick(days=3)
    ada.say(room, "Go")
    (failed,) = answer_all(Failed("No."))
    assert counts(ada) == {"misses": 1, "failures": 1}
    ada.steer(lost, "run"), ada.post(f"executions/{failed.id}/retry", status=200)
    assert counts(ada) == {}


@pytest.mark.parametrize("cause", ["agent leaves", "wake-up is cancelled"])
def test_retry_is_not_offered_once_it_would_be_refused(clock, as_, owner, ada, room, cause):
    schedule = ada.schedule(room, "daily at 11 @ops look")
    clock.tick(hours=1)
    (failed,) = answer_all(Failed("No."))
    pages = "/overview", "/executions", f"/executions/{failed.id}", f"/conversations/{room}"

    def offers():
        return [f"{failed.id}/retry" in as_(ada).get(page).text for page in pages]

    assert offers() == [True] * 4
    if cause == "agent leaves":
        owner.delete(f"conversations/{room}/members/ops")
    else:
        ada.steer(schedule, "cancel")
    ada.post(f"executions/{failed.id}/retry", status=409)
    assert offers() == [False] * 4


def test_failure_is_said_once_in_the_room_and_links_to_its_run(as_, ada, room):
    ada.say(room, "Go")
    (failed,) = answer_all(Failed("Out of luck."))
    page = as_(ada).get(f"/conversations/{room}").text
    assert (page.count("Out of luck."), f"/executions/{failed.id}" in page) == (1, True)


def test_ended_wakeups_are_found_and_not_filed_under_the_future(clock, as_, ada, room):
    fired = ada.timer(room, text="Tea", after_seconds=60)
    ada.steer(ada.timer(room, text="Cake", after_seconds=90_000), "cancel")
    clock.tick(minutes=1)
    for query in ("", "q=tea", f"q={fired['id'][4:]}", "q=room"):
        assert fired["id"] in as_(ada).get(f"/timers?{query}").text, query
    groups = as_(ada).get("/timers?status=all").context["groups"]
    assert [name for name, _ in groups] == ["Today, 13 January", "Ended early"]


def test_hand_over_offers_those_who_can_take_it(as_, owner, ada, person, room):
    (
        person("reader", read_only=True),
        owner.post(f"conversations/{room}/members", {"name": "reader"}),
    )
    timer = ada.timer(room, text="@ops look", after_seconds=60)
    form = as_(ada).get(f"/wakeups/{timer['id']}/transfer").context["form"]
    assert [name for name, _ in form.fields["to"].choices] == ["lead", "owner"]
    assert ada.again(timer)["status"] == "pending"


def test_conversations_of_one_name_differ(as_, ada, room):
    other = ada.post("conversations", {"name": "Room"})["id"]
    for path in ("/conversations", "/timers"):
        page = as_(ada).get(path).text
        assert (f"room (…{room[-4:]})" in page, f"Room (…{other[-4:]})" in page) == (True, True)


def test_timers_command_lists_every_kind(ada, room):
    made = ada.timer(room, after_seconds=60), ada.schedule(room, "daily at 9 look")
    assert all(each["id"] in ada.command(room, "!timers") for each in made)


def test_times_that_quiet_hours_would_have_held_are_missed(clock, ada, room):
    held = ada.schedule(
        room, text="Look", cron="0 23 * * *", quiet_hours="22:00-06:00", quiet_mode="hold"
    )
    assert "will be held" in ada.command(room, f"!why {held['id']}")
    clock.tick(days=3)
    assert [each["count"] for each in ada.get("inbox")["misses"]] == [3]


def test_pause_before_the_restart_hides_no_miss(clock, ada, room):
    daily = ada.schedule(room, "daily at 11 @ops look")
    clock.skip(days=3)
    ada.steer(daily, "pause"), clock.tick(minutes=5), ada.steer(daily, "resume")
    (miss,) = ada.get("inbox")["misses"]
    assert (miss["count"], "Wakeful was not running" in miss["reason"]) == (3, True)


def test_rows_and_next_follow_a_pause_and_a_spent_budget(clock, as_, ada, room):
    often = ada.schedule(room, text="@ops look", cron="0 11,13 * * *", daily_budget_usd=1)
    clock.tick(hours=1), answer_all(Reply("Done", usage=Usage(cost_usd=2)))
    assert ada.again(often)["next"][0] == "2027-01-14T11:00:00Z"
    ada.post("pause", {"conversation": room, "until": "Friday at 12:00"}, 200)
    (row,) = as_(ada).get("/overview").context["coming"]
    assert f"{row.time:%a %H}" == "Fri 13"


def test_event_page_shows_no_password(as_, ada, room):
    event = ada.emit(room, url="https://me:hunter2secret@db.example/")
    assert "hunter2secret" not in as_(ada).get(f"/events/{event['id']}").text
