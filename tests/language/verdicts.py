"""Judges whether a labelled request or edit is read as labelled. The format is in tests/cases."""

import re
from datetime import UTC, datetime
from itertools import islice, pairwise, takewhile

from wakeful.errors import Invalid
from wakeful.language import Present, read_edit, read_request
from wakeful.language.task import is_a_piece_of
from wakeful.timing import find_zone

RIGHT, REFUSED, WRONG = "right", "refused", "wrong"


def verdict_on(case):
    zone = find_zone(case["timezone"])
    now = datetime.fromisoformat(case["now"]).replace(tzinfo=zone).astimezone(UTC)
    try:
        timetable, task, options = _read(case, zone, now)
    except Invalid:
        return RIGHT if case.get("error") else REFUSED
    times = timetable.rule.times_after(timetable.begins_after(now))
    if until := options.get("until"):
        times = takewhile(lambda time: time <= datetime.fromisoformat(until), times)
    most = 20_000 if until or options.get("max_runs") or case.get("last") else 3
    times = islice(times, options.get("max_runs") or most)
    walls = [f"{time.astimezone(zone):%Y-%m-%dT%H:%M}" for time in times]
    is_bounded = bool(until) or (most > 3 and len(walls) < most)
    if not walls:
        return RIGHT if case.get("error") else REFUSED
    if case.get("error") or timetable.rule.recurring != case["recurring"]:
        return WRONG
    if "task" in case:
        is_silent = bool(options.get("silent")) == case.get("silent", False)
        has_its_task = is_silent and re.sub(r"^(@[\w-]+[,:]?\s*)*", "", case["task"]) in task
    else:
        has_its_task = case["task_contains"].lower() in task.lower()
    if "request" in case and not is_a_piece_of(case["request"], task):
        return WRONG
    return RIGHT if has_its_task and _are_right(walls, is_bounded, case) else WRONG


def _read(case, zone, now):
    first = read_request(case.get("before") or case["request"], zone, now)
    if "edit" not in case:
        return first.timetable, first.text, first.options
    edit = read_edit(case["edit"], Present(first.timetable, first.text), now)
    timetable = edit.timetable or first.timetable
    if timetable.rule.recurring != first.timetable.rule.recurring:
        raise Invalid("An edit can't turn one time into a series, or back.")
    # An edit that is only a mention keeps the task.
    task = edit.text if re.sub(r"@[\w-]+ ?", "", edit.text) else f"{edit.text} {first.text}".strip()
    return timetable, task, first.options | edit.options


def _are_right(walls, is_bounded, case):
    match, last = case.get("match", "exact"), case.get("last")
    if _are_alike(walls[:3], case["next"], match):
        ends_right = not last or match == "gap" or _are_alike(walls[-1:], [last], match)
        return ends_right and (is_bounded == bool(last) or len(walls) < 3)
    return any(_are_alike(walls[:3], other, match) for other in case.get("also") or ())


def _are_alike(walls, labels, match):
    if match != "gap":
        length = 10 if match == "day" else 16
        return [each[:length] for each in walls] == [each[:length] for each in labels]
    gaps = [
        [b - a for a, b in pairwise(map(datetime.fromisoformat, each))] for each in (walls, labels)
    ]
    # Months differ in length, and so do the days on which the clocks change.
    return len(walls) == len(labels) and all(
        abs(a - b) <= a / 9 for a, b in zip(*gaps, strict=True)
    )
