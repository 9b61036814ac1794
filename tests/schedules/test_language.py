import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedules.preview import preview
from tests.support.sites import ROOT
from wakeful.accounts.models import Principal
from wakeful.conversations.auth.callers import Caller
from wakeful.errors import Invalid
from wakeful.language import read_request
from wakeful.language.grammar import PARTS
from wakeful.timing import Cron, find_zone, rfc3339

CASES = Path(__file__).parents[1] / "cases"
NOW = datetime(2027, 1, 13, 10, tzinfo=UTC)


def read(request, timezone="UTC", now="2027-01-13T10:00:00Z"):
    data = {"request": request, "timezone": timezone, "now": now, "count": 3}
    return preview(Caller(Principal()), data, may_ask_a_model=False)


def verdict_on(case):
    try:
        shown = read(case["request"], case["timezone"], case["now"])
    except Invalid:
        return "right" if case.get("error") else "refused"
    shown["next"] = [rfc3339(time) for time in shown["next"]]
    same = ("next", "recurring", "silent", "history_limit", "mentions")
    is_right = all(shown[n] == case.get(n) for n in same) and case["task_contains"] in shown["text"]
    return "right" if is_right else "wrong"


@pytest.mark.parametrize(
    "case", json.loads((CASES / "phrases.json").read_text()), ids=lambda case: case["request"]
)
def test_phrase(case):
    assert verdict_on(case) == "right"


def test_requests_as_people_type_them_are_read_or_refused():
    cases = [json.loads(line) for line in (CASES / "requests.jsonl").read_text().splitlines()]
    verdicts = [verdict_on(case) for case in cases]
    assert [c["request"] for c, v in zip(cases, verdicts, strict=True) if v == "wrong"] == []
    assert verdicts.count("right") >= 0.97 * len(cases)


def examples_in_the_manual():
    page = (ROOT / "docs/plain-words.md").read_text()
    return re.findall(r"^\| `([^`]+)` \| ([^|]+?) \|", page, re.MULTILINE)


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
        "2 days before Easter buy eggs",
        "every second Tuesday sync",
        "0 0 9 * * 1 six fields",
        "by Friday send it",
        "Mondays at 9 and Fridays at 5 sync",
    ],
)
def test_what_is_not_wholly_understood_is_refused(request_):
    with pytest.raises(Invalid):
        read(request_)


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


WORDS = sorted(
    {key for part in PARTS.values() if part.name != "place" for key in part.forms_by_first}
)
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


@settings(max_examples=1500)
@given(st.one_of(st.text(max_size=60), SOUP.map(" ".join)))
def test_any_text_is_read_or_refused_with_a_reason(text):
    try:
        answer = read(text)["description"]
    except Invalid as refusal:
        answer = refusal.detail
    assert answer
