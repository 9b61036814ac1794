"""Each stored case is read as its label says, unless it is marked as refused."""

import json
from pathlib import Path

from tests.language.test_requests import read
from tests.language.verdicts import verdict_on
from wakeful.errors import Invalid
from wakeful.timing import rfc3339

CASES = Path(__file__).parents[1] / "cases"


def lines_of(name):
    return [json.loads(line) for line in (CASES / name).read_text().splitlines()]


def name_of(case):
    return case.get("request") or case["edit"]


def verdict_of_preview(case):
    try:
        shown = read(case["request"], case["timezone"], case["now"])
    except Invalid:
        return "right" if case.get("error") else "refused"
    shown["next"] = [rfc3339(time) for time in shown["next"]]
    same = ("next", "recurring", "silent", "history_limit", "mentions")
    is_right = all(shown[n] == case.get(n) for n in same) and case["task_contains"] in shown["text"]
    return "right" if is_right else "wrong"


def misread(cases, judge):
    verdicts = ((case, judge(case)) for case in cases)
    return [
        (name_of(case), verdict)
        for case, verdict in verdicts
        if verdict != ("refused" if case.get("refused") else "right")
    ]


def test_previews():
    cases = [*json.loads((CASES / "phrases.json").read_text()), *lines_of("requests.jsonl")]
    assert misread(cases, verdict_of_preview) == []


def test_voices():
    assert misread(lines_of("voices.jsonl"), verdict_on) == []
