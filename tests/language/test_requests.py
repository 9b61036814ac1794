import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedules.operations import preview
from tests.support.sites import ROOT
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.errors import Invalid
from wakeful.language import Present, read_edit, read_request
from wakeful.language.edits.cues import FRAMING
from wakeful.language.grammar import PARTS
from wakeful.timing import Cron, find_zone

NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)


def read(request, timezone="UTC", now="2027-01-13T10:00:00Z"):
    data = {"request": request, "timezone": timezone, "now": now, "count": 3}
    return preview(Caller(Principal()), data, may_ask_a_model=False)


REQUESTS, EDITS = (ROOT / "docs/plain-words.md").read_text().split("## Edits")


def examples_in_the_manual():
    return re.findall(r"^\| `([^`]+)` \| ([^|]+?) \|", REQUESTS, re.MULTILINE)


def test_each_edit_in_the_manual_changes_a_schedule_that_it_suits(clock, ada, room):
    schedules = [
        "Mondays and Thursdays at 9am until March 30 except January 21, @ops check staging",
        "every hour from 9am to 5pm, quietly check with no history",
        "on January 27 at 9am, check",
    ]
    for words in re.findall("`(.*?)`", "".join(re.findall(r"^\|.*?\|", EDITS, re.MULTILINE))):
        changes = {"request": words.replace("@dev", "@lead").replace("…", "look")}
        made = (ada.schedule(room, each) for each in schedules)
        answers = (ada.send("PATCH", f"schedules/{each['id']}", changes).json() for each in made)
        assert any(each.get("changed") for each in answers), words


@pytest.mark.parametrize(("request_", "meaning"), examples_in_the_manual())
def test_manual(request_, meaning):
    if meaning.startswith("Refused"):
        with pytest.raises(Invalid):
            read(request_)
    else:
        times = [f"{t:%a} {t.day} {t:%b %H:%M}" for t in read(request_)["next"]]
        assert ", ".join(times).startswith(meaning)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("unless they reply", {"unless_reply": True}),
        ("unless @bob or @eve answers", {"unless_reply": ["bob", "eve"]}),
        ("and nag me every 10 minutes until it's done", {"nag_seconds": 600}),
        ("but not between 10pm and 6am", {"quiet_hours": "22:00-06:00"}),
        (", quiet hours 22:00-07:30", {"quiet_hours": "22:00-07:30"}),
        ("in a new thread", {"new_thread": True}),
        ("with only the last 5 messages of context", {"history_limit": 5}),
        (", with no history", {"history_limit": 0}),
        (", except weekends and US holidays", {"holidays": "US"}),
        (", except U.S. holidays and weekends", {"holidays": "US"}),
        (", not on public holidays in Germany (Bayern)", {"holidays": "DE-BY"}),
    ],
)
def test_options(words, options):
    shown = read(f"every 2 hours chase the invoice {words}")
    assert (shown["text"], shown["options"]) == ("chase the invoice", options)


@pytest.mark.parametrize(
    "request_",
    [
        "every weekday at 9 except holidays check",
        "tomorrow after lunch call",
        "morgen um 15:00 Zahnarzt anrufen",
        "\u660e\u5929 15:00 \u5f00\u4f1a",
        "at 9 Gotham time call",
        "2 days before Diwali buy lamps",
        "every second Tuesday sync",
        "0 0 9 * * 1 six fields",
        "every 2 business days water the ferns",
        "every weekday at 9 except holidays in Germany and France check",
        "every Friday the 13th watch a film",
        "every hour except at night ping",
        "every day at 9 year end",
        "<p>every Monday at 8am: merge it</p>",
        "\x1b[31mevery Monday at 8am: merge it\x1b[0m",
    ],
)
def test_what_is_not_wholly_understood_is_refused(request_):
    with pytest.raises(Invalid):
        read(request_)


@pytest.mark.parametrize(
    ("when", "task"),
    [
        ("Mondays at 9am:", "last call"),
        ("Mondays at 9am:", "hourly check"),
        ("in 5 minutes", "first"),
        ("every day at 9", "month end close"),
        ("every day at 6am", "sunrise yoga"),
        ("daily at 9am,", "end of day report"),
    ],
)
def test_task_may_begin_with_a_word_about_time(when, task):
    shown = read(f"{when} {task}")
    assert (shown["text"], shown["next"]) == (task, read(f"{when} tea")["next"])


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("every month on days 1,15,99 send invoices", "99"),
        ("each month in the second half close the books", "in the second half"),
        ("three odd Fridays pay rent", "three odd"),
        ("every day at 9 check the logs, but only in odd weeks", "but only in odd weeks"),
        ("tomorrow after church send the list", "after church"),
    ],
)
def test_unread_words_about_time_are_quoted_with_a_wording_that_works(request_, words):
    with pytest.raises(Invalid) as refusal:
        read(request_)
    assert words in refusal.value.detail
    for wording in re.findall("(?:like|or) '([^']+)'", refusal.value.detail.partition(". ")[2]):
        assert read(f"{wording} check")["text"] == "check"


@pytest.mark.parametrize(
    "task",
    [
        "summarise yesterday's tickets",
        "tell me which certificates expire in the next 14 days",
        "send last week's numbers",
        "meditate for 10 minutes",
        "end the maintenance window",
        "book the Aug 12-15 offsite",
    ],
)
def test_times_that_are_plainly_the_tasks_stay_with_no_warning(task):
    shown = read(f"every day at 9am {task}")
    assert (shown["text"], shown["options"], shown["warnings"]) == (task, {}, [])


@pytest.mark.parametrize(
    ("request_", "task"),
    [
        ("**every weekday at 9, check the backups**", "check the backups"),
        ("_every weekday at 9_: check the **old** backups", "check the **old** backups"),
        ("every **weekday** at 9 check the backups", "check the backups"),
        ("> every weekday at 9, check the backups", "check the backups"),
        ("every weekday at 9, @ops with no history check it", "@ops check it"),
    ],
)
def test_no_debris_is_left_in_the_task(request_, task):
    shown = read(request_)
    assert (shown["text"], shown["description"]) == (task, "Every weekday at 09:00 (UTC)")


@pytest.mark.parametrize(
    ("hour", "now", "first"),
    [("11:30", "23:28", "Wed 23:30"), ("8", "19:00", "Wed 20:00"), ("1", "23:30", "Thu 01:00")],
)
def test_hour_with_no_half_is_the_one_that_is_about_to_come(hour, now, first):
    shown = read(f"remind me to lock up at {hour}", now=f"2027-01-13T{now}:00Z")
    assert f"{shown['next'][0]:%a %H:%M}" == first


DAYS = {
    "every day": "* * *",
    "daily": "* * *",
    "every weekday": "* * 1-5",
    "on weekends": "* * 0,6",
    "Mondays and Thursdays": "* * 1,4",
    "every day except Sunday": "* * 1-6",
    "on the 1st and 15th of each month": "1,15 * *",
    "on the last day of every month": "L * *",
    "on the second Tuesday of every month": "* * 2#2",
    "every year on 9 October": "9 10 *",
}
TASKS = [
    "pay invoice 2045",
    "review PR #1530 and v2.10",
    "move the 3pm meeting to room 12",
    'tell Lee "see you Monday at 9"',
    "write to may@example.com",
    "find out why the importer fails silently",
    "summarize the last 7 days of signups",
    "send Friday's weekly report",
    "order 2 dozen eggs for 6 people",
]


@st.composite
def clocks(draw):
    hour, minute = draw(st.integers(0, 23)), draw(st.sampled_from([0, 5, 30, 45]))
    half = draw(st.sampled_from(["am", " AM", " a.m."] if hour < 12 else ["pm", " PM", " p.m."]))
    spellings = [f"{hour % 12 or 12}:{minute:02}{half}", f"{hour % 12 or 12}.{minute:02}{half}"]
    if hour < 10 or hour > 12:
        spellings.append(f"{hour:02}:{minute:02}")
    return f"at {draw(st.sampled_from(spellings))}", f"{minute} {hour}"


@settings(max_examples=400)
@given(
    st.sampled_from(list(DAYS)),
    clocks(),
    st.sampled_from(TASKS),
    st.sampled_from(["{d} {c} {t}", "{c} {d}, {t}", "{t}, {d} {c}", "{d} {t}, {c}"]),
)
def test_composed_request_gives_back_its_rule_and_task(days, clock, task, order):
    zone = find_zone("Europe/Berlin")
    reading = read_request(order.format(d=days, c=clock[0], t=task), zone, NOW)
    rule = Cron.from_spec(f"{clock[1]} {DAYS[days]}", zone)
    assert (reading.timetable.rule.upcoming(NOW, 8), reading.text) == (rule.upcoming(NOW, 8), task)


@given(st.integers(1, 500), st.sampled_from(["minutes", "hours", "days"]), st.sampled_from(TASKS))
def test_composed_delay(count, unit, task):
    reading = read_request(f"in {count} {unit} {task}", UTC, NOW)
    assert (reading.timetable.rule.at, reading.text) == (NOW + timedelta(**{unit: count}), task)


WORDS = sorted({key for part in PARTS.values() if part.name != "place" for key in part.firsts})
NUMBERS = [
    "0",
    "1",
    "5",
    "12",
    "31",
    "99",
    "1.5",
    "9:30",
    "25:00",
    "3rd",
    "0th",
    "2027",
    "13/1",
    "9" * 11,
]
COMMON = [
    "every",
    "at",
    "in",
    "on",
    "the",
    "of",
    "until",
    "starting",
    "for",
    "day",
    "month",
    "friday",
]
SOUP = st.lists(st.one_of(*map(st.sampled_from, (WORDS, NUMBERS, COMMON))), min_size=1, max_size=9)


@settings(max_examples=400)
@given(st.one_of(st.text(max_size=60), SOUP.map(" ".join)))
def test_any_text_is_read_or_refused_with_a_reason(text):
    try:
        answer = read(text)["description"]
    except Invalid as refusal:
        answer = refusal.detail
    assert answer


@pytest.mark.parametrize(
    "old", ["every day at 9 tea", "every hour from 9 to 17 tea", "on May 3 tea", "0 9 15W * * tea"]
)
@settings(max_examples=120)
@given(
    st.lists(st.sampled_from([*WORDS, *NUMBERS, *COMMON, *sorted(FRAMING)]), min_size=1, max_size=6)
)
def test_any_edit_is_read_or_refused_with_a_reason(old, words):
    present = Present(read_request(old, UTC, NOW).timetable, "tea")
    try:
        reading = read_edit(" ".join(words), present, NOW)
        answer = reading.timetable.describe() if reading.timetable else reading.text or reading
    except Invalid as refusal:
        answer = refusal.detail
    assert answer
