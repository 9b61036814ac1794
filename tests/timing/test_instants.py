from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeful.errors import Invalid
from wakeful.timing import find_zone, parse_instant, rfc3339

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)
BERLIN = find_zone("Europe/Berlin")


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-01T08:00:00Z",
        " 2027-02-01t08:00z\n",
        "2027-02-01T09:00",
        "2027-02-01 9:00",
        "2027-02-01T16:00+08:00",
        "2027-02-01T13:30:00.000+0530",
        "20270201T090000",
        "2027/02/01 09:00",
        "2027-02-01 08:00 UTC",
        "2027-02-01 10:00 UTC+2",
        "1 Feb 2027 9am",
        "February 1st, 2027 at 9:00 AM",
        "Mon, 01 Feb 2027 08:00:00 GMT",
        "2027-02-01",
    ],
)
def test_spellings_of_one_instant(text):
    assert rfc3339(parse_instant(text, BERLIN, NOW).instant) == "2027-02-01T08:00:00Z"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027 09:00", "2 January or 1 February"),
        ("1801472400", "is a number"),
        ("9am", "lacks a day"),
        ("1 Feb 9am", "lacks a day"),
        ("2027-02-01 09:00 CST", "abbreviation CST"),
        ("Tue 1 Feb 2027", "is a Monday"),
        ("2027-02-30T09:00", "not a date"),
        ("2027-02-01T09:00+99:00", "not a date"),
        ("9999-12-31T23:59", "between the years"),
    ],
)
def test_refusal_names_the_cause_and_the_present(text, cause):
    with pytest.raises(Invalid, match=rf"{cause}.*now Wed 13 Jan 2027, 11:00 \(Europe/Berlin\)"):
        parse_instant(text, BERLIN, NOW)


@pytest.mark.parametrize(
    ("text", "instant", "note"),
    [
        ("2027-03-28T02:30", "2027-03-28T01:00:00Z", "skip"),
        ("2027-10-31T02:30", "2027-10-31T00:30:00Z", "twice"),
    ],
)
def test_time_in_a_clock_change_is_settled_and_pointed_out(text, instant, note):
    reading = parse_instant(text, BERLIN, NOW)
    assert rfc3339(reading.instant) == instant
    assert note in reading.notes[0]


@given(st.text("0123456789-:/TZ+ .APMJANUTC", max_size=30) | st.text(max_size=20))
def test_any_text_is_an_instant_or_refused(text):
    try:
        assert parse_instant(text, BERLIN, NOW).instant.tzinfo is UTC
    except Invalid:
        return


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" america / new york ", "America/New_York"),
        ("utc", "UTC"),
        ("UTC+5:30", "UTC+05:30"),
        ("-08:00", "UTC-08:00"),
    ],
)
def test_zone_names_are_tidied_and_can_be_read_back(typed, name):
    assert str(find_zone(typed)) == name == str(find_zone(name))


@pytest.mark.parametrize("name", ["Europe/Berlinn", "berlin", "../../etc/passwd"])
def test_unknown_zone_is_refused_with_a_suggestion(name):
    with pytest.raises(Invalid, match="such as Europe/Berlin"):
        find_zone(name)


@pytest.mark.parametrize("text", ["2027-02-01 9am-5pm", "2027-02-01T09:00:00 08:00"])
def test_two_times_of_day_are_refused(text):
    with pytest.raises(Invalid, match="two times of day"):
        parse_instant(text, UTC, datetime(2027, 1, 1, tzinfo=UTC))
