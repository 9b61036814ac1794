from datetime import UTC, datetime, timedelta

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given
from hypothesis import strategies as st

from wakeful.errors import Invalid
from wakeful.timing import Interval, Recurrence, find_zone, load_rule, rfc3339

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)
NEW_YORK = find_zone("America/New_York")


def times(rule, after=NOW, count=3):
    return [rfc3339(time)[:16] for time in rule.upcoming(after, count)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=16",
            ["2027-01-15T21:00", "2027-01-29T21:00", "2027-02-12T21:00"],
        ),
        (
            "rrule: freq=monthly; byday=mo, tu,we,th,fr; bysetpos=-1; byhour=17;",
            ["2027-01-29T22:00", "2027-02-26T22:00", "2027-03-31T21:00"],
        ),
        (
            "DTSTART;TZID=Asia/Tokyo:20270201T090000\r\nRRULE:FREQ=DAILY;COUNT=2",
            ["2027-02-01T00:00", "2027-02-02T00:00"],
        ),
        ("FREQ=DAILY;BYHOUR=4;COUNT=2", ["2027-01-14T09:00", "2027-01-15T09:00"]),
        ("FREQ=DAILY;BYHOUR=22;UNTIL=20270114", ["2027-01-14T03:00", "2027-01-15T03:00"]),
        (
            "RRULE:FREQ=DAILY;BYHOUR=9;BYMINUTE=30\nRRULE:FREQ=DAILY;BYHOUR=17\nEXDATE:20270114",
            ["2027-01-13T14:30", "2027-01-13T22:00", "2027-01-15T14:30"],
        ),
        (
            "DTSTART:20270313T023000\nRRULE:FREQ=DAILY",
            ["2027-03-13T07:30", "2027-03-14T07:00", "2027-03-15T06:30"],
        ),
        (
            "DTSTART:20271106T013000\nRRULE:FREQ=DAILY",
            ["2027-11-06T05:30", "2027-11-07T05:30", "2027-11-08T06:30"],
        ),
    ],
)
def test_times_and_their_round_trip_through_storage(text, expected):
    rule = Recurrence.parse(text, NEW_YORK, NOW)
    assert times(rule) == expected
    assert load_rule(rule.type, rule.spec, str(rule.zone)) == rule


@given(
    frequency=st.sampled_from(["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY"]),
    interval=st.sampled_from([11, 13, 90]),
    days=st.sampled_from(["", ";BYDAY=MO,SU", ";BYDAY=FR;WKST=SU"]),
    later=st.integers(0, 40 * 24),
)
def test_moving_the_start_forward_changes_no_time(frequency, interval, days, later):
    text, after = f"FREQ={frequency};INTERVAL={interval}{days}", NOW + timedelta(hours=later)
    expected = list(rrulestr(text, dtstart=NOW).xafter(after, 4))
    assert Recurrence.parse(text, UTC, NOW).upcoming(after, 4) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "never fires"),
        ("FREQ=MINUTELY;INTERVAL=7;BYDAY=TU;BYHOUR=3;BYMINUTE=2", "never fires"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL runs from 1"),
        ("FREQ=SECONDLY", "Choose from"),
        ("FREQ=MINUTELY;BYSETPOS=2", "can't go with"),
        ("FREQ=MONTHLY;BYDAY=9MO", "five weeks"),
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", "not both"),
        ("FREQ=YEARLY;COUNT=1000", "100 years"),
        ("BYDAY=MO", "needs FREQ"),
        ("every day", "not valid"),
    ],
)
def test_refusal_names_the_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        Recurrence.parse(text, UTC, NOW)


def test_description_and_pace():
    rule = Recurrence.parse("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,FR;BYHOUR=16", UTC, NOW)
    assert rule.describe().startswith("Every other week on Tuesday and Friday at 16:00")
    assert rule.runs_per_day(NOW) == pytest.approx(2 / 14)
    assert rule.smallest_gap(NOW) == timedelta(days=3)


def test_interval_is_elapsed_time_across_a_clock_change():
    rule = Interval(NEW_YORK, datetime(2027, 3, 13, 14, tzinfo=UTC), timedelta(hours=24))
    assert times(rule) == ["2027-03-13T14:00", "2027-03-14T14:00", "2027-03-15T14:00"]
    assert times(rule, rule.first + rule.every, 1) == ["2027-03-15T14:00"]
    assert load_rule(rule.type, rule.spec, str(rule.zone)) == rule
