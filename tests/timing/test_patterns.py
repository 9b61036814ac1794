from datetime import UTC, datetime
from itertools import islice

import pytest
from dateutil.rrule import rrule, rrulestr
from hypothesis import given
from hypothesis import strategies as st

from wakeful.errors import Invalid
from wakeful.timing import Recurrence

NOW = datetime(2027, 11, 13, 10, tzinfo=UTC)


def numbers(low, high):
    return ",".join(map(str, range(low, high + 1)))


@given(
    st.sampled_from(["YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "MINUTELY"]),
    st.sampled_from([1, 2, 3, 7]),
    st.sets(st.sampled_from(["BYHOUR=8,9,10,23", "BYMINUTE=0,29,30,31", "BYDAY=MO,SA"])),
    st.sampled_from(["20270131T093000", "20240229T233000", "20271101T080000"]),
)
def test_short_cuts_give_what_dateutil_gives(frequency, interval, parts, start):
    text = ";".join([f"FREQ={frequency}", f"INTERVAL={interval}", *sorted(parts)])
    start = "20271101T080000" if frequency in ("HOURLY", "MINUTELY") else start
    (pattern,) = Recurrence.from_spec(f"DTSTART:{start}\nRRULE:{text}", UTC).patterns
    if pattern.ever_fires():
        since = NOW.replace(tzinfo=None)
        expected = rrulestr(text, dtstart=pattern.start).xafter(since, 5, inc=True)
        assert list(islice(pattern.walls(since), 5)) == list(expected)


def test_rule_of_every_minute_of_the_year_is_searched_by_its_days(monkeypatch):
    text = f"FREQ=YEARLY;BYMONTHDAY={numbers(1, 31)};BYHOUR={numbers(0, 23)}"
    rule = Recurrence.parse(f"DTSTART:19800101T000000\n{text};BYMINUTE={numbers(0, 59)}", UTC, NOW)
    steps, walk = [], rrule._iter
    monkeypatch.setattr(rrule, "_iter", lambda it: (steps.append(x) or x for x in walk(it)))
    assert rule.next_after(NOW) == NOW.replace(minute=1)
    assert len(steps) < 2 * 366


@pytest.mark.parametrize(
    "text",
    [
        "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO",
        "FREQ=MINUTELY;INTERVAL=7;BYHOUR=9;BYMINUTE=0",
        f"FREQ=DAILY;BYSETPOS={numbers(1, 300)}",
    ],
)
def test_rule_that_is_costly_to_search_is_refused(text):
    with pytest.raises(Invalid, match=r"longer FREQ|at most 31"):
        Recurrence.parse(text, UTC, NOW)
