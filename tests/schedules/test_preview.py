import pytest

from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def preview(client, status=200, **fields):
    return client.post("preview", fields, status)


def test_preview_of_cron(ada):
    shown = preview(ada, cron="*/30 * * * *", timezone="asia/kolkata", count="2")
    assert shown == {
        "next": ["2027-01-13T10:30:00Z", "2027-01-13T11:00:00Z"],
        "recurring": True,
        "description": "Every 30 minutes (Asia/Kolkata)",
        "timezone": "Asia/Kolkata",
        "runs_per_day": 48,
        "warnings": [],
    }
    assert not Wakeup.objects.exists()


@pytest.mark.parametrize(
    ("fields", "first", "recurring"),
    [
        ({"at": "2040-01-01T00:00"}, "2040-01-01T00:00:00Z", False),
        ({"every_seconds": 5400}, "2030-01-01T01:30:00Z", True),
        ({"rrule": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"}, "2030-01-25T09:00:00Z", True),
        ({"cron": "* * * * *"}, "2030-01-01T00:01:00Z", True),
    ],
)
def test_each_rule_counts_from_the_given_now_with_no_bounds(ada, fields, first, recurring):
    shown = preview(ada, now="2030-01-01T00:00:00Z", **fields)
    assert (shown["next"][0], shown["recurring"]) == (first, recurring)
    assert len(shown["next"]) == (5 if recurring else 1)


def test_zone_is_the_given_one_else_the_persons_else_the_workspaces(ada, settings):
    settings.WAKEFUL_TIMEZONE = "Europe/Berlin"
    assert preview(ada, cron="0 12 * * *")["next"][0] == "2027-01-13T11:00:00Z"
    ada.patch("me", {"timezone": "America/New_York"})
    assert preview(ada, cron="0 12 * * *")["next"][0] == "2027-01-13T17:00:00Z"
    assert preview(ada, cron="0 12 * * *", timezone="UTC")["next"][0] == "2027-01-13T12:00:00Z"


@pytest.mark.parametrize(
    ("fields", "blamed"),
    [
        ({"at": "2027-01-13T10:00:00Z"}, "at"),
        ({"rrule": "FREQ=DAILY;UNTIL=20200101"}, "rrule"),
        ({"every_seconds": 0}, "every_seconds"),
        ({"every_seconds": 10**30}, "every_seconds"),
        ({"cron": "0 9 * * *", "now": "soon"}, "now"),
        ({"cron": "0 9 * * *", "count": 0}, "count"),
    ],
)
def test_refusal_blames_the_field(ada, fields, blamed):
    assert list(preview(ada, 400, **fields)["fields"]) == [blamed]


def test_times_stop_where_the_calendar_does(ada):
    assert len(preview(ada, every_seconds=3 * 10**9, count=1000)["next"]) < 100
    rare = "DTSTART:29000101T235900\nRRULE:FREQ=YEARLY;INTERVAL=31"
    assert len(preview(ada, rrule=rare, timezone="-12:00", count=1000)["next"]) == 230
