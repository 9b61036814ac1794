"""An edit changes what it names, says so, and leaves the rest."""

from datetime import datetime, timedelta

import pytest

from tests.support.clients import answer_all
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def preview(client, request):
    return client.post("preview", {"request": request}, 200)


@pytest.mark.parametrize(
    ("request_", "edit", "whole"),
    [
        ("every weekday at 9 starting March 1", "at 10am", "every weekday at 10 starting March 1"),
        ("every day at 9 starting March 1", "on Mondays", "every Monday at 9 starting March 1"),
        ("every day at 9 until January 16", "at 11am", "every day at 11 until January 16"),
        ("every day at 9, 3 times", "at 11am", "every day at 11, 3 times"),
        (
            "every other Friday at 9 starting January 22",
            "at 4pm",
            "every other Friday at 4pm starting January 22",
        ),
        (
            "every 2 hours from 9am to 5pm on weekdays",
            "every 3 hours",
            "every 3 hours from 9am to 5pm on weekdays",
        ),
        (
            "every 2 hours from 9am to 5pm on weekdays",
            "from 8am to 2pm",
            "every 2 hours from 8am to 2pm on weekdays",
        ),
        (
            "every 2 hours from 9am to 5pm",
            "on weekends",
            "every 2 hours from 9am to 5pm on weekends",
        ),
        ("every 2 hours from 9am to 5pm", "all day", "every 2 hours at 0 past"),
        ("every day at 9 except Fridays", "at 10am", "every day at 10 except Fridays"),
        ("every day at 9 except January 15", "at 8am", "every day at 8 except January 15"),
        ("every day at 9 except January 15", "no exceptions", "every day at 9"),
        ("every day at 9 until January 16", "no end date", "every day at 9"),
        ("last Friday of every month at 4pm", "at 9am", "last Friday of every month at 9"),
        ("every Monday at 9", "starting March 1", "every Monday at 9 starting March 1"),
        ("every Monday at 7am", "every weekday", "every weekday at 7am"),
        *(
            ("every Monday at 9", words, "every Monday at 10")
            for words in (
                "sorry, I meant 10am",
                "lets do 10am",
                "10am is better",
                "at 10am, same days",
            )
        ),
        *(
            ("every Monday at 9", words, "every Monday and Friday at 9")
            for words in ("and Fridays", "add Friday", "also on Fridays", "on Fridays too")
        ),
        ("every day at 8am", "also at 6pm", "every day at 8am and 6pm"),
        ("every Monday and Thursday at 9", "remove Thursday", "every Monday at 9"),
        (
            "every day at 9 until January 16",
            "extend until January 17",
            "daily at 9 until January 17",
        ),
        ("every day at 9", "end on January 16", "every day at 9 until January 16"),
        ("every day at 9 until January 16", "forever", "every day at 9"),
        ("every 2 hours from 9am to 5pm", "from 7am", "every 2 hours from 7am to 5pm"),
        ("every 2 hours from 9am to 5pm", "until 1pm", "every 2 hours from 9am to 1pm"),
        ("every Monday at 9", "an hour later", "every Monday at 10"),
        *(
            ("every hour from 8pm to 10pm on Mondays", words, f"every hour from {window}")
            for words, window in [
                ("an hour later", "9pm to 11pm on Mondays"),
                ("3 hours later", "11pm to 1am on Mondays"),
                ("5 hours later", "1am to 3am on Tuesdays"),
                ("21 hours earlier", "11pm to 1am on Sundays"),
            ]
        ),
        ("every Monday at 9", "a day earlier", "every Sunday at 9"),
        ("every Monday at 9", "3 more times", "every Monday at 9, 3 times"),
        ("every Monday and Friday at 9", "Tuesday instead of Monday", "Tuesdays and Fridays at 9"),
        ("every day at 9", "too early for me, make it 10", "every day at 10"),
        ("every day at 9", "use Tokyo time", "every day at 9 Tokyo time"),
        ("March 1 at 9", "an hour later", "March 1 at 10am"),
        ("March 1 at 9", "push it back 30 minutes", "March 1 at 9:30"),
        ("March 3 at 9", "2 days earlier", "March 1 at 9"),
        ("March 1 at 9", "at 10am", "March 1 at 10am"),
    ],
)
def test_words_replace_only_the_parts_that_they_name(ada, room, request_, edit, whole):
    edited = ada.edit(ada.schedule(room, f"{request_} @ops check"), request=edit)
    assert (edited["next"], edited["text"]) == (preview(ada, whole)["next"], "@ops check")


@pytest.mark.parametrize(
    ("fields", "first"),
    [
        ({"timezone": "Asia/Tokyo"}, "2027-03-01T00:00:00Z"),
        ({"cron": "0 10 * * 1-5"}, "2027-03-01T10:00:00Z"),
        ({"rrule": "FREQ=DAILY;BYHOUR=7"}, "2027-03-01T07:00:00Z"),
        ({"every_seconds": 7200}, "2027-03-01T09:00:00Z"),
        ({"quiet_hours": "22:00-06:00"}, "2027-03-01T09:00:00Z"),
    ],
)
def test_fields_keep_the_start(ada, room, fields, first):
    schedule = ada.schedule(room, "every weekday at 9 starting March 1 @ops check")
    assert ada.edit(schedule, **fields)["fire_at"] == first


@pytest.mark.parametrize(
    "rule",
    [
        {"every_seconds": 86_400},
        {"rrule": "FREQ=DAILY;INTERVAL=3"},
        {"cron": "0 9 * * *"},
        {"at": "2027-01-14T10:00"},
    ],
)
def test_unchanged_value_changes_nothing(clock, owner, ada, room, rule):
    schedule = ada.schedule(room, **rule)
    clock.tick(hours=5)
    same = owner.edit(schedule, text=schedule["text"], timezone="utc", **rule)
    assert (same["changed"], owner.changes(schedule)) == ({}, [])
    edited = owner.edit(schedule, text="@ops look", **rule)
    assert edited["next"] == schedule["next"]
    assert edited["changed"] == {"text": {"from": "@ops check", "to": "@ops look"}}
    assert owner.changes(schedule)[0]["fields"] == edited["changed"]


@pytest.mark.parametrize(
    "words",
    ["at 15 past", "by 2 hours", "less often", "also on the 1st", "an hour later, just this once"],
)
def test_time_that_is_not_understood_never_becomes_the_task(ada, room, words):
    schedule = ada.schedule(room, "every Monday at 9 @ops check")
    ada.edit(schedule, 400, request=words)


def test_words_that_only_name_an_agent_keep_the_task(ada, room):
    edited = ada.edit(ada.schedule(room, "daily at 9 @ops check"), request="ask @lead instead")
    assert (edited["text"], edited["mentions"]) == ("@lead check", ["lead"])


def test_once_a_day_is_once_a_day(ada, room):
    schedule = ada.schedule(room, "every 15 minutes from 9am to 5pm on weekdays @ops check")
    assert ada.edit(schedule, request="once a day")["runs_per_day"] <= 1


@pytest.mark.parametrize(("words", "times"), [("no end date", 5), ("4 times", 4), ("at 10am", 3)])
def test_count_in_a_recurrence_is_a_part_like_any_other(ada, room, words, times):
    schedule = ada.schedule(room, rrule="FREQ=DAILY;COUNT=3;BYHOUR=9")
    assert len(ada.edit(schedule, request=words)["next"]) == times


def test_answer_has_the_rule_before_and_after(ada, room):
    schedule = ada.schedule(room, "every 2 hours from 9am to 5pm on weekdays @ops check")
    changed = ada.edit(schedule, request="every 3 hours", max_runs=9)["changed"]
    assert changed.keys() == {"cron", "description", "max_runs"}
    assert changed["cron"] == {"from": "0 9,11,13,15,17 * * 1-5", "to": "0 9,12,15 * * 1-5"}
    assert changed["max_runs"] == {"from": None, "to": 9}


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda owner, room, it: owner.post(f"conversations/{room}/members", {"name": "bob"}),
        lambda owner, room, it: owner.patch("agents/ops", {"capacity": 3}),
        lambda owner, room, it: owner.patch(f"conversations/{room}", {"lead": "ops"}),
        lambda owner, room, it: owner.edit(it, text="@ops look"),
        lambda owner, room, it: owner.steer(it, "run"),
        lambda owner, room, it: [owner.patch("agents/ops", {"autonomy": on}) for on in (0, 1)],
    ],
)
def test_hold_for_quiet_hours_outlasts_other_changes(clock, owner, person, room, meanwhile):
    person("bob")
    held = owner.schedule(room, cron="0 23 * * *", quiet_hours="22:00-06:00", quiet_mode="hold")
    clock.tick(hours=13)
    clock.tick(hours=2)
    meanwhile(owner, room, held)
    answer_all()
    clock.tick()
    clock.tick(hours=5)
    own = [each for each in owner.firings(held) if each["cause"] == "rule"]
    assert [(f["outcome"], f["fired_at"]) for f in own] == [("posted", "2027-01-14T06:00:00Z")]


def test_removing_its_quiet_hours_releases_it(clock, ada, room):
    held = ada.schedule(room, cron="0 23 * * *", quiet_hours="22:00-06:00", quiet_mode="hold")
    clock.tick(hours=13)
    clock.tick(hours=2)
    ada.edit(held, quiet_hours=None)
    clock.tick()
    assert ada.outcomes(held) == ["posted"]


def test_series_that_was_marked_done_stays_ended(clock, ada, room):
    schedule = ada.schedule(room, cron="0 * * * *")
    clock.tick(hours=1)
    ada.steer(schedule, "done"), ada.steer(schedule, "snooze")
    for fields in ({"text": "@ops look"}, {"timezone": "Asia/Tokyo"}, {"max_runs": 9}):
        assert ada.edit(schedule, **fields)["next"] == ["2027-01-13T11:10:00Z"]
    assert "series has ended" in ada.edit(schedule, 409, cron="5 * * * *")["detail"]


def test_series_that_ran_out_goes_on_with_a_higher_count(clock, ada, room):
    schedule = ada.schedule(room, cron="0 * * * *", max_runs=1, nag_seconds=7200)
    clock.tick(hours=1)
    assert ada.edit(schedule, max_runs=2)["fire_at"] == "2027-01-13T12:00:00Z"


def test_timer_is_edited_and_speaks_for_whoever_rewrote_it(clock, owner, ada, room):
    timer = ada.timer(room, after_seconds=60)
    assert owner.edit(timer, after_seconds=120)["author"] == "ada"
    edited = owner.edit(timer, text="@ops Coffee")
    assert (edited["author"], edited["mentions"]) == ("owner", ["ops"])
    clock.tick(minutes=1)
    assert ada.texts(room) == []
    clock.tick(minutes=1)
    assert ada.texts(room)[0].endswith("@ops Coffee")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"cron": "* * * * *"}, "at least 10 minutes apart"),
        ({"after_seconds": 60}, "can't be made one-time"),
        ({"request": "every other Friday at 9"}, "cron, which can't say that"),
        ({"request": "make it silent"}, "silent: There is no such field"),
        ({"text": "New", "until": "2020-01-01"}, "in the past"),
        ({"text": "New", "mentions": ["nobody"]}, "not a member"),
    ],
)
def test_edit_is_bounded_as_creation_is_and_nothing_is_half_applied(ada, room, fields, reason):
    timer = ada.timer(room, cron="0 9 * * *")
    assert reason in ada.edit(timer, 400, **fields)["detail"]
    assert ada.again(timer) == timer


def test_reminder_is_edited_by_its_agent(clock, ada, ops, working):
    reminder = working.remind(delay_seconds=60, timeout_seconds=30)
    ada.edit(reminder, 403, message="Other"), ops.edit(reminder, 403, message="Other")
    working.edit(reminder, 400, delay_seconds=5)
    result = working.tool("edit_reminder", id=reminder["id"], message="Other", delay_seconds="120")
    assert result["reminder"]["changed"] == {
        "message": {"from": "Check the PR", "to": "Other"},
        "fire_at": {"from": "2027-01-13T10:01:00Z", "to": "2027-01-13T10:02:00Z"},
    }
    assert working.edit(reminder, timeout_seconds=None)["timeout_seconds"] is None


def test_agent_edits_only_its_own_timers(ada, room, working):
    hers, its = ada.timer(room, after_seconds=60), working.timer(room, after_seconds=60)
    assert working.tool("timer_edit", timer_id=hers["id"], text="No")["error"] == "forbidden"
    assert working.tool("timer_edit", timer_id=its["id"], text="Yes")["timer"]["text"] == "Yes"


def test_page_sends_only_what_was_changed_on_it(as_, owner, ada, room):
    timer = ada.timer(room, cron="0 9 * * *", unless_reply=True, until="2027-06-01", max_runs=5)
    page = as_(ada).get(f"/timers/{timer['id']}/edit")
    shown = {field.name: field.value() for field in page.context["form"] if field.value()}
    form = shown | {f"initial-{name}": value for name, value in shown.items()}
    owner.edit(timer, text="Meanwhile")
    as_(ada).post(f"/timers/{timer['id']}/edit", form | {"request": "at 10am", "max_runs": ""})
    assert ada.changes(timer)[0]["fields"].keys() == {"cron", "description", "max_runs"}
    assert ada.again(timer)["text"] == "Meanwhile"


def test_later_end_is_kept_even_if_its_last_time_is_overdue(clock, ada, room):
    timer = ada.timer(room, cron="0 11 * * *", until="2027-01-13")
    clock.skip(minutes=61)
    assert ada.edit(timer, until="2027-02-13")["next"][0] == "2027-01-14T11:00:00Z"


def test_later_end_does_not_restart_a_series_that_was_marked_done(clock, ada, room):
    timer = ada.timer(room, cron="0 11 * * *", until="2027-01-14")
    clock.tick(hours=1)
    ada.steer(timer, "done")
    clock.tick(days=3)
    ada.steer(timer, "snooze")
    assert len(ada.edit(timer, until=None)["next"]) == 1


def test_reminder_stays_its_persons_when_an_operator_rewrites_it(clock, owner, ada, working):
    reminder = working.remind(delay_seconds=60)
    owner.edit(reminder, message="Check the PR again")
    assert Wakeup.objects.get().requester_id == ada.principal.pk


@pytest.mark.parametrize(
    ("request_", "field", "value"),
    [
        ("retries 2", "retries", 2),
        ("Max-Runs=5", "max_runs", 5),
        ("catch_up 2h", "catch_up_seconds", 7200),
        ("rename to nightly", "name", "nightly"),
        ("rename it to CI check", "name", "CI check"),
        ("check disks", "text", "check disks"),
    ],
)
def test_request_that_names_an_option_sets_it(ada, room, request_, field, value):
    edited = ada.edit(ada.schedule(room, "daily at 9 look"), request=request_)
    assert {name: each["to"] for name, each in edited["changed"].items()} == {field: value}


@pytest.mark.parametrize("change", [{"cron": "0 11 * * 1-5"}, {"request": "only on weekdays"}])
def test_edit_between_a_minute_and_its_spread_keeps_that_time(clock, ada, room, change):
    schedule = ada.schedule(room, cron="0 11 * * *", spread_seconds=3600)
    due = datetime.fromisoformat(schedule["fire_at"])
    clock.set((due - timedelta(microseconds=1)).isoformat())
    assert ada.edit(schedule, **change)["fire_at"] == schedule["fire_at"]
    clock.tick(seconds=1)
    ada.edit(schedule, cron="0 11 * * 1-6")
    clock.tick(hours=2)
    assert ada.outcomes(schedule) == ["posted"]


@pytest.mark.parametrize(
    "again", ["FREQ=DAILY;BYHOUR=11;COUNT=3", "rrule:count=3;byhour=11;freq=daily"]
)
def test_same_rule_again_does_not_start_its_count_again(clock, ada, room, again):
    schedule = ada.schedule(room, rrule="FREQ=DAILY;BYHOUR=11;COUNT=3")
    clock.tick(hours=1), clock.tick(days=1)
    left = ada.again(schedule)["next"]
    assert len(left) == 1
    for rrule in (again, again, schedule["rrule"]):
        assert ada.edit(schedule, rrule=rrule)["next"] == left
    assert len(ada.edit(schedule, rrule=again, timezone="Europe/Berlin")["next"]) == 1


def test_edit_that_adds_to_the_task_keeps_its_new_time(ada, room):
    schedule = ada.schedule(room, "every day at 9 @ops check")
    edited = ada.edit(schedule, request="also run the linter, and at 10am")
    assert edited["text"] == "@ops check, and run the linter"
    assert "10:00" in edited["description"]


def test_edit_that_skips_too_many_is_refused(ada, room):
    schedule = ada.schedule(room, "every day at 9 @ops check")
    assert "up to 50" in ada.edit(schedule, 400, request="skip the next 60")["detail"]
