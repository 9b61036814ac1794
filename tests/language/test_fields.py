"""Fields and verbs read times, lengths and zones as a request does."""

import pytest

from tests.language.test_requests import read

EXPORT = (
    "\ufeffBEGIN:VCALENDAR\r\nBEGIN:VTIMEZONE\r\nTZID:W. Europe Standard Time\r\nBEGIN:STANDARD\r\n"
    "DTSTART:16010101T030000\r\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\r\nEND:STANDARD\r\n"
    "END:VTIMEZONE\r\nBEGIN:VEVENT\r\nSUMMARY:Sync\r\n"
    'DTSTART;TZID="W. Europe Standard Time":20270118T090000\r\nRRULE:FREQ=WEEKLY;\r\n BYDAY=MO\r\n'
    "RDATE;TZID=W. Europe Standard Time:20270120T150000\r\n"
    "EXDATE;TZID=W. Europe Standard Time:20270125T090000\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
)


@pytest.mark.parametrize(
    ("typed", "zone"),
    [
        ("EST", "America/New_York"),
        ("pst", "America/Los_Angeles"),
        (" New York ", "America/New_York"),
        ("Berlin", "Europe/Berlin"),
        ("CEST", "Europe/Berlin"),
    ],
)
def test_zone_is_the_same_in_a_field_as_in_words(ada, room, typed, zone):
    in_words = ada.schedule(room, f"every day at 9am {typed} time: tea")
    in_a_field = ada.schedule(room, "every day at 9am: tea", timezone=typed)
    assert in_words["timezone"] == in_a_field["timezone"] == zone


def test_calendars_export_is_read_with_its_zone_and_its_single_dates(ada):
    shown = ada.send("POST", "preview", {"rrule": EXPORT, "count": 3}).json()
    assert shown["next"] == ["2027-01-18T08:00:00Z", "2027-01-20T14:00:00Z", "2027-02-01T08:00:00Z"]


@pytest.mark.parametrize(
    "typed",
    [
        "!pause {} over the weekend",
        "!pause {} today",
        "!pause {} this week",
        "!pause {} through Friday",
        "!skip {} next 3",
        "!skip {} next three",
        "!cancel {} tomorrow only",
    ],
)
def test_words_about_time_after_a_verb_never_become_its_reason(ada, room, typed):
    before = ada.schedule(room, "every day at 11am: tea")
    assert "until" in ada.command(room, typed.format(before["id"]))
    assert ada.again(before) == before


def test_reminders_and_schedules_take_20000_characters_and_timers_4000(ada, room):
    task = ("tea " * 5000).strip()
    assert ada.schedule(room, f"every day at 9am: {task}")["text"] == task
    longer = {"conversation": room, "request": f"every day at 9am: {task} tea"}
    assert "20000" in ada.send("POST", "schedules", longer).json()["detail"]
    timer = {"conversation": room, "text": task[:4001], "after_seconds": 60}
    assert "4000" in ada.send("POST", "timers", timer).json()["detail"]


@pytest.mark.parametrize(
    ("when", "first"),
    [
        ("every other Monday starting January 11", "25 Jan 2027 09:00"),
        ("every other Friday starting last Friday", "22 Jan 2027 09:00"),
        ("every first workday", "01 Feb 2027 09:00"),
        ("on November, 2nd", "02 Nov 2027 09:00"),
        ("every day except in August 2028", "14 Jan 2027 09:00"),
        ("at 14h30", "13 Jan 2027 14:30"),
        ("at \uff11\uff14:\uff10\uff10", "13 Jan 2027 14:00"),
        ("at nine fifteen", "14 Jan 2027 09:15"),
        ("in 1/2 an hour", "13 Jan 2027 10:30"),
        ("every Friday until October", "15 Jan 2027 09:00"),
        ("every Monday in March and June 2027", "01 Mar 2027 09:00"),
    ],
)
def test_time_is_read_before_and_after_its_task(when, first):
    for request in (f"{when} pay the card", f"pay the card {when}"):
        shown = read(request)
        assert (shown["text"], f"{shown['next'][0]:%d %b %Y %H:%M}") == ("pay the card", first)
