from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import assume, given, note, settings
from hypothesis import strategies as st

from tests.language.test_requests import NOW, read
from wakeful.language import read_request
from wakeful.timing import Interval, Once, find_zone
from wakeful.timing.parts import Parts, union_of
from wakeful.timing.timetable import Timetable


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("mon-fri 9-5 every 30 min", "Every 30 minutes from 09:00 to 17:00, Monday to Friday"),
        ("Mondays at 10", "Every Monday at 10:00"),
        ("*/15 * * * 0,6", "Every 15 minutes, on Saturdays and Sundays"),
        ("20 * * * *", "Every hour at 20 minutes past"),
        ("0 8 * * 1-6", "Every day except Sunday at 08:00"),
        ("0 9 1,15 * *", "On the 1st and 15th of every month at 09:00"),
        ("0 9 9 10 *", "Every year on 9 October at 09:00"),
        ("last working day of each month 5pm", "On the last weekday of every month at 17:00"),
        ("Mondays at 9 and Fridays at 5pm", "Every Monday at 09:00, and every Friday at 17:00"),
        ("at 3pm and 5pm", "On Wed 13 Jan 2027 at 15:00 and 17:00"),
    ],
)
def test_rule_is_described_as_a_person_would_say_it(request_, words):
    assert read(f"{request_} check")["description"] == f"{words} (UTC)"


def some(values, most=None):
    return st.sets(st.sampled_from(values), min_size=1, max_size=most).map(sorted).map(tuple)


@st.composite
def steps(draw):
    step = draw(st.sampled_from([5, 15, 20, 45, 60, 90, 120, 360]))
    first, length = draw(st.sampled_from([0, 10, 540, 1320])), draw(st.sampled_from([480, 1439]))
    return tuple(sorted({each % 1440 for each in range(first, first + length + 1, step)}))


TIMES = some(range(0, 1440, 5), 5) | steps()
WEEKDAYS, MONTHS = some(range(7)), st.just(tuple(range(1, 13))) | some(range(1, 13))
POOLS = st.sampled_from([(0, 1, 2, 3, 4), *((day,) for day in range(7))])
FEW, INTERVALS = some(range(0, 1440, 15), 3), st.integers(2, 6)
WEEKLY = st.builds(Parts, times=TIMES, weekdays=WEEKDAYS, months=MONTHS)
PARTS = st.one_of(
    WEEKLY,
    st.builds(Parts, times=FEW, unit=st.just("week"), interval=INTERVALS, weekdays=WEEKDAYS),
    st.builds(Parts, times=FEW, interval=INTERVALS),
    st.builds(Parts, times=FEW, except_dates=some(["20270120", "20270121", "20270303"])),
    st.builds(Parts, times=TIMES, positions=some([*range(1, 29), -1, -2], 4), months=MONTHS),
    st.builds(Parts, times=FEW, positions=some([1, 2, 3, 4, -1], 2), weekdays=POOLS, months=MONTHS),
    st.builds(
        Parts, times=FEW, unit=st.just("month"), interval=INTERVALS, positions=some([1, 15, -1])
    ),
)
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "+05:30"]).map(find_zone)
LATER = st.integers(1, 10**6).map(lambda minutes: NOW + timedelta(minutes=minutes))


@st.composite
def timetables(draw):
    zone, start = draw(ZONES), draw(st.none() | LATER)
    step = timedelta(seconds=draw(st.sampled_from([45, 420, 3600, 5400, 86_400, 129_600])))
    pair = st.lists(st.builds(Parts, times=FEW, weekdays=WEEKDAYS), min_size=2, max_size=2)
    return draw(
        st.one_of(
            *[PARTS.map(lambda parts: Timetable(parts.rule(zone, start or NOW), start))] * 4,
            pair.map(lambda both: Timetable(union_of(both, zone, NOW))),
            LATER.map(lambda at: Timetable(Once(zone, at))),
            LATER.map(lambda at: Timetable(Interval(zone, at - timedelta(100), step))),
        )
    )


def times_of(timetable, now):
    return timetable.rule.upcoming(timetable.begins_after(now), 40)


@settings(max_examples=150)
@given(timetables(), st.sampled_from([NOW, datetime(2027, 1, 13, 23, tzinfo=UTC)]))
def test_description_is_read_back_as_the_same_times(timetable, now):
    note(timetable.describe())
    assume(times_of(timetable, now))
    reading = read_request(f"{timetable.describe()}: check", UTC, now)
    assert (times_of(reading.timetable, now), reading.text) == (times_of(timetable, now), "check")
