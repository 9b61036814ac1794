"""Flags as people type and paste them."""

import json

import pytest


@pytest.mark.parametrize(
    ("flags", "field", "value"),
    [
        (("--every", "2 weeks"), "every_seconds", 14 * 86_400),
        (("--at", "tomorrow 9am"), "fire_at", "2027-01-14T09:00:00Z"),
        (("--at", "\uff11\uff14:\uff10\uff10"), "fire_at", "2027-01-13T14:00:00Z"),
        (("--every", "1h", "--timeout", "ten minutes"), "timeout_seconds", 600),
        (("--on-event", "ci", "--match", "result=\u201cred\u201d"), "match", {"result": "red"}),
    ],
)
def test_flags_take_words(shell, room, flags, field, value):
    made = json.loads(shell("add", "@ops look", "--in", "room", *flags, "--json").out)
    assert made[field] == value


def test_autocorrected_dash_is_named_and_never_becomes_the_task(shell, owner, room):
    printed = shell("add", "every hour @ops look", "\u2013max-runs", "3", "--in", "room", status=1)
    assert "--max-runs is written with a long dash" in printed.err
    assert owner.get("schedules") == []
