"""Setting the same name twice gives one wake-up."""

import pytest

from tests.support.clients import answer_all, together
from wakeful.runners.outcomes import Failed

pytestmark = pytest.mark.usefixtures("clock")


def test_taken_name_replaces_in_place_and_resets_what_is_left_out(ada, room):
    first = ada.schedule(room, "daily at 9am @ops look", name="Night  watch", retries=2)
    second = ada.schedule(room, "daily at 8am @ops look again", 200, name=" night watch")
    assert (second["id"], second["retries"], second["cron"]) == (first["id"], 0, "0 8 * * *")
    assert {"text", "cron", "retries"} <= ada.changes(first)[0]["fields"].keys()
    assert [each["id"] for each in ada.get("wakeups?name=NIGHT+watch")] == [first["id"]]


@pytest.mark.parametrize(
    "rule",
    [
        {"every_seconds": 5400},
        {"request": "every 90 minutes @ops look"},
        {"request": "every other Friday at 9am @ops look"},
        {"request": "every 3 days @ops look"},
        {"request": "every month for 5 months @ops look"},
        {"rrule": "FREQ=DAILY;INTERVAL=3"},
    ],
)
def test_the_same_again_moves_no_time(clock, ada, room, rule):
    first = ada.schedule(room, name="look", **rule)
    clock.tick(days=8, minutes=7)
    coming = ada.again(first)["next"]
    assert ada.schedule(room, status=200, name="look", **rule)["next"] == coming
    assert ada.changes(first) == []


def test_reminder_is_set_anew_from_now(clock, lead):
    first = lead.remind(name="pr", delay_seconds=600)
    clock.skip(minutes=5)
    second = lead.tool("set_reminder", name="pr", message="Merge", delay_seconds=600)["reminder"]
    assert (second["id"], second["fire_at"]) == (first["id"], "2027-01-13T10:15:00Z")
    clock.tick(minutes=10)
    assert len(answer_all()) == 1


def test_what_cannot_be_replaced_is_a_conflict(ada, lead, ops, room):
    timer = ada.timer(room, name="tea", cron="0 9 * * *")
    assert "a timer" in ada.schedule(room, status=409, name="tea", cron="0 9 * * *")["detail"]
    assert "one-time" in ada.timer(room, 409, name="tea", after_seconds=60)["detail"]
    other = ada.timer(room, name="coffee", cron="0 9 * * *")
    ada.edit(other, 409, name="TEA")
    assert ada.again(timer)["cron"] == "0 9 * * *"


def test_one_that_may_not_be_edited_is_not_replaced(ada, working, room):
    ada.timer(room, name="tea", after_seconds=60)
    assert (
        "only the timers that it set"
        in working.timer(room, 409, name="tea", after_seconds=90)["detail"]
    )


def test_name_is_free_elsewhere_and_once_it_has_ended(owner, room):
    first = owner.timer(room, name="tea", after_seconds=60)
    owner.timer("lead", name="tea", after_seconds=60)
    owner.steer(first, "cancel")
    assert owner.timer(room, name="tea", after_seconds=60)["id"] != first["id"]


def test_one_that_has_ended_is_not_snoozed_back_beside_its_namesake(clock, ada, room):
    first = ada.timer(room, name="tea", after_seconds=60)
    clock.tick(minutes=1)
    second = ada.timer(room, name="tea", after_seconds=600)
    ada.steer(first, "snooze", 409)
    assert [each["id"] for each in ada.get("wakeups?name=tea")] == [second["id"]]


def test_replacement_awaits_approval_as_an_edit_does(manual, ada, working, room):
    first = working.schedule(room, name="watch", cron="0 9 * * *", retries=1)
    ada.steer(first, "approve")
    asked = working.schedule(room, status=200, name="watch", cron="0 8 * * *")
    assert (asked["cron"], asked["retries"], bool(asked["proposal"])) == ("0 9 * * *", 1, True)
    approved = ada.steer(first, "approve")
    assert (approved["cron"], approved["retries"]) == ("0 8 * * *", 0)


def test_paused_one_stays_paused_and_says_so(ada, room):
    ada.steer(ada.schedule(room, name="watch", cron="0 9 * * *"), "pause")
    again = ada.schedule(room, status=200, name="watch", cron="0 8 * * *")
    assert again["status"] == "paused"
    assert "until it is resumed" in " ".join(again["warnings"])


def test_replacing_needs_no_room_under_the_cap(lead, settings):
    settings.WAKEFUL_REMINDER_MAX_PENDING = 1
    lead.remind(name="pr", delay_seconds=60)
    lead.remind(status=200, name="pr", delay_seconds=120)


def test_chat_takes_a_name_for_an_id(ada, room):
    schedule = ada.schedule(room, name="watch", cron="0 9 * * *")
    ada.command(room, "!pause Watch")
    assert ada.again(schedule)["status"] == "paused"


@pytest.mark.django_db(transaction=True)
def test_racing_creates_make_one(ada, room):
    body = {"conversation": room, "text": "Tea", "cron": "0 9 * * *", "name": "tea"}
    answers = together([lambda: ada.send("POST", "timers", body).status_code] * 4)
    assert (sorted(answers), len(ada.get("wakeups"))) == ([200, 200, 200, 201], 1)


def test_last_result_is_that_of_the_latest_finished_run(clock, ada, room):
    schedule, seen = ada.schedule(room, cron="0 * * * *"), []
    for outcome in (Failed("No"), "Yes", Failed("No")):
        clock.tick(hours=1)
        seen.append(ada.again(schedule)["last_result"])
        answer_all(outcome)
    assert [*seen, ada.get("wakeups")[0]["last_result"]] == [None, "failed", "succeeded", "failed"]


def test_all_kinds_are_listed_as_their_own_routes_show_them(owner, ada, lead, room):
    reminder = lead.remind(delay_seconds=60)
    timer, schedule = ada.timer(room, after_seconds=120), ada.schedule(room, cron="0 9 * * *")
    assert owner.get("wakeups") == [owner.again(each) for each in (reminder, timer, schedule)]
    assert [each["id"] for each in owner.get(f"wakeups?id={timer['id'][:6].upper()}")] == [
        timer["id"]
    ]
    assert owner.get("wakeups?id=%25") == []
    assert [each["kind"] for each in ada.get("wakeups")] == ["timer", "schedule"]


def test_start_that_is_left_out_is_reset(ada, room):
    ada.schedule(room, name="watch", every_seconds=3600, starts_at="2027-06-01")
    again = ada.schedule(room, status=200, name="watch", every_seconds=3600)
    assert again["fire_at"] == "2027-01-13T11:00:00Z"


def test_replacement_takes_the_place_of_a_proposal(manual, ada, working, room):
    first = working.schedule(room, name="watch", cron="0 9 * * *")
    ada.steer(first, "approve")
    working.schedule(room, status=200, name="watch", cron="0 3 * * *")
    again = working.schedule(room, status=200, name="watch", cron="0 9 * * *", retries=2)
    assert list(again["proposal"]["fields"]) == ["retries"]
    again = working.schedule(room, status=200, name="watch", cron="0 9 * * *")
    assert (again["status"], again["proposal"]) == ("pending", None)


def test_tools_list_by_name_and_keep_a_reason(ops):
    made, _ = (ops.remind(delay_seconds=60, name=name) for name in ("PR", "other"))
    assert [e["id"] for e in ops.tool("list_reminders", name="pr")["reminders"]] == [made["id"]]
    paused = ops.tool("steer_wakeup", wakeup_id="pr", action="pause", reason="Not yet")
    assert paused["reminder"]["reason"].endswith("Not yet")
