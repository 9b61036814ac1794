import pytest

from tests.support.clients import answer_all

pytestmark = pytest.mark.usefixtures("clock")


def pass_hours(clock, hours):
    for _ in range(hours):
        clock.tick(hours=1)
        answer_all()


def test_chore_ends_after_its_runs_whatever_was_missed(clock, ada, room):
    schedule = ada.schedule(room, cron="0 * * * *", max_runs=3)
    assert len(schedule["next"]) == 3
    pass_hours(clock, 1)
    clock.skip(hours=5)
    pass_hours(clock, 5)
    assert ada.outcomes(schedule) == ["posted", "missed", "posted", "posted"]
    assert ada.again(schedule)["status"] == "fired"
    assert "has ended, after 3 runs" in ada.notices(room)[0]


def test_until_a_date_includes_that_day(clock, ada, room):
    timer = ada.timer(room, cron="0 11 * * *", until="2027-01-14")
    assert len(timer["next"]) == 2
    clock.tick(days=5)
    assert [f["due_at"][:10] for f in ada.firings(timer)] == ["2027-01-13", "2027-01-14"]
    assert ada.again(timer)["status"] == "fired"


@pytest.mark.parametrize(("overlap", "second"), [(None, "skipped"), ("allow", "posted")])
def test_overlap(clock, ada, room, overlap, second):
    schedule = ada.schedule(room, every_seconds=60, overlap=overlap)
    clock.tick(minutes=1)
    clock.tick(minutes=1)
    assert ada.outcomes(schedule) == ["posted", second]


@pytest.mark.parametrize(
    ("mode", "cron", "hours"),
    [("skip", "0 * * * *", ["20", "05", "06"]), ("hold", "0 21,23,1,8 * * *", ["20", "05", "07"])],
)
def test_quiet_hours_are_local_and_the_preview_agrees(clock, ada, room, mode, cron, hours):
    clock.set("2027-01-13T19:00Z")
    rule = {
        "cron": cron,
        "timezone": "Europe/Prague",
        "quiet_hours": "10pm to 6am",
        "quiet_mode": mode,
    }
    schedule, preview = ada.schedule(room, **rule), ada.post("preview", rule, 200)
    pass_hours(clock, 12)
    fired = [f["fired_at"] for f in ada.firings(schedule) if f["outcome"] == "posted"][:3]
    assert fired == preview["next"][:3] == schedule["next"][:3]
    assert [time[11:13] for time in fired] == hours


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"cron": "0 9 * * *", "until": "2027-01-01"}, "in the past"),
        ({"cron": "0 9 * * *", "until": "2027-01-13T12:00"}, "before its next time"),
        ({"cron": "0 23 * * *", "quiet_hours": "22:00-06:00"}, "cover every one"),
        ({"cron": "0 9 * * *", "quiet_hours": "9-9"}, "whole day"),
        ({"at": "2027-01-14", "max_runs": 3}, "one time only"),
        ({"at": "2027-01-14", "silent": True, "notify_only": True}, "do nothing"),
        ({"at": "2027-01-14", "nag_seconds": 5}, "at least 1 minute"),
        ({"at": "2027-01-14", "unless_reply": ["eve"]}, "not a member"),
        ({"at": "2027-01-14", "check": "nope"}, "no check"),
        ({"at": "2027-01-14", "daily_budget_usd": "NaN"}, "valid number"),
    ],
)
def test_contradiction_is_refused_with_its_reason(ada, room, fields, told):
    assert told in ada.schedule(room, None, 400, **fields)["detail"]


def test_notify_only_wakes_nobody(clock, ada, room):
    ada.timer(room, text="@ops tea", after_seconds=60, notify_only=True)
    clock.tick(minutes=1)
    assert (len(ada.messages(room)), answer_all()) == (1, [])
