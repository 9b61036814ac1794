import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.errors import Invalid
from wakeful.timing import Cron, find_zone, rfc3339
from wakeful.timing.rules import MOST_COUNTED

CASES = json.loads((Path(__file__).parents[1] / "cases/cron.json").read_text())
NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def cron(expression, zone="UTC"):
    return Cron.from_spec(expression, find_zone(zone))


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['cron']} {case['timezone']}")
def test_labelled_case(case):
    if case.get("error"):
        with pytest.raises(Invalid):
            cron(case["cron"], case["timezone"])
    else:
        times = cron(case["cron"], case["timezone"]).upcoming(
            datetime.fromisoformat(case["after"]), len(case["next"])
        )
        assert [rfc3339(time) for time in times] == case["next"]


CHANGES = [
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("Europe/Berlin", "2027-03-28T01:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),
    ("America/Santiago", "2027-09-05T04:00Z"),
    ("Antarctica/Troll", "2027-03-28T01:00Z"),
    ("Antarctica/Troll", "2027-10-31T01:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
]


def fields(size, likely):
    """Generate a cron field's text, paired with the values that it matches."""
    some = st.sets(st.sampled_from(likely), min_size=1, max_size=3)
    return st.one_of(
        some.map(lambda values: (",".join(map(str, values)), values)),
        some.map(lambda v: (f"{min(v)}-{max(v)}", set(range(min(v), max(v) + 1)))),
        st.integers(1, size // 2).map(lambda step: (f"*/{step}", set(range(0, size, step)))),
    )


def walk(matches, follows_clock, zone, start, end):
    """Yield the expected times by checking the clock minute by minute."""
    instant = start - timedelta(hours=3)
    furthest = instant.astimezone(zone).replace(tzinfo=None)
    while (instant := instant + MINUTE) <= end:
        wall = instant.astimezone(zone).replace(tzinfo=None)
        newly_passed = [furthest + n * MINUTE for n in range(1, (wall - furthest) // MINUTE + 1)]
        furthest = max(furthest, wall)
        if instant > start and any(map(matches, [wall] if follows_clock else newly_passed)):
            yield instant


@settings(max_examples=150)
@given(
    change=st.sampled_from(CHANGES),
    minutes=fields(60, [0, 1, 15, 29, 30, 45, 59]),
    hours=fields(24, [0, 1, 2, 3, 4, 22, 23]),
    weekdays=st.sampled_from([("*", range(7)), ("0", [0]), ("6", [6]), ("1-5", range(1, 6))]),
    offset=st.integers(-200, 130),
)
def test_cron_agrees_with_a_walk_over_clock_changes(change, minutes, hours, weekdays, offset):
    zone = find_zone(change[0])
    start = datetime.fromisoformat(change[1]) + offset * MINUTE
    end = start + timedelta(hours=26)
    rule = Cron.from_spec(f"{minutes[0]} {hours[0]} * * {weekdays[0]}", zone)

    def matches(wall):
        is_day = wall.isoweekday() % 7 in weekdays[1]
        return is_day and wall.minute in minutes[1] and wall.hour in hours[1]

    expected = list(walk(matches, "*" in minutes[0] + hours[0], zone, start, end))
    *within, beyond = rule.upcoming(start, len(expected) + 1)
    assert within == expected
    assert beyond > end
    # The poller calls `next_after` at each firing, so that must give the same times.
    assert [rule.next_after(time) for time in [start, *expected][:-1][:40]] == expected[:40]


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("  0   9 * *\tMON-FRI\r\n", "0 9 * * 1-5"),
        ("00 09 * * Monday, friday", "0 9 * * 1,5"),
        ("0 9 ? * sun", "0 9 * * 0"),
        ("0 9 1 January,jul ?", "0 9 1 1,7 *"),
        ("0 9 * * friL", "0 9 * * L5"),
        ("0 9 * * MON-1", "0 9 * * 1"),
        ("@Daily", "0 0 * * *"),
    ],
)
def test_cron_is_read_as_people_type_it(typed, clean):
    assert cron(typed).upcoming(NOW, 6) == cron(clean).upcoming(NOW, 6)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("*/90 * * * *", "step"),
        ("0 */36 * * *", "step"),
        ("0 9 30 2 *", "never fires"),
        ("0 9 15W * 1", "other day field"),
        ("0 9 1 * 1#1", "other day field"),
        ("0 9 1W,15 * *", "single day"),
        ("0 9 * * 1,2#1", "mix"),
        ("0 9 * * funday", "day of week"),
        ("0 9 * *", "five fields"),
        ("1," * 300 + "1 * * * *", "at most"),
    ],
)
def test_refusal_names_the_cause(expression, cause):
    with pytest.raises(Invalid, match=cause):
        cron(expression)


@settings(max_examples=500)
@given(st.lists(st.text("0123457*/,-LW#?", min_size=1, max_size=4), min_size=3, max_size=3))
def test_any_day_fields_are_refused_or_fully_usable(days):
    try:
        rule = cron(f"0 9 {' '.join(days)}")
    except Invalid:
        return
    assert rule.next_after(NOW) > NOW
    assert "09:00" in rule.describe()


@pytest.mark.parametrize(
    ("expression", "minutes"),
    [
        ("0,1 9 * * *", 1),
        ("*/45 * * * *", 15),
        ("0,55 0,23 * * *", 5),
        ("0,55 0,23 * * 1", 55),
        ("0,55 0,23 1,L * *", 5),
        ("0 9 * * 1,3", 2 * 1440),
    ],
)
def test_smallest_gap(expression, minutes):
    assert cron(expression).smallest_gap(NOW) == minutes * MINUTE


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("0 9 * * *", "At 09:00, every day"),
        ("55 9 * * mon-fri", "At 09:55, Monday through Friday"),
        ("0 9 * * 7", "At 09:00, only on Sunday"),
        ("*/45 * * * *", "At 0 and 45 minutes past the hour"),
        ("0 17 LW * *", "At 17:00, on the last weekday of the month"),
        ("0 9 13 * 5", "At 09:00, on day 13 of the month; and at 09:00, only on Friday"),
    ],
)
def test_description_says_what_fires(expression, words):
    assert cron(expression, "asia/tokyo").describe() == f"{words} (Asia/Tokyo)"


def test_backlog_counts_what_was_missed():
    backlog = cron("*/10 * * * *").backlog(NOW, NOW + 35 * MINUTE)
    assert backlog == (NOW + 30 * MINUTE, 3, NOW + 40 * MINUTE)


def test_backlog_of_years_still_finds_the_latest_time():
    later = NOW + timedelta(days=1000, seconds=90)
    backlog = cron("* * * * *").backlog(NOW, later)
    assert backlog == (later - MINUTE / 2, MOST_COUNTED, later + MINUTE / 2)
