"""`data` comes back exactly as it was sent."""

import json

import pytest

from tests.support.clients import brief, start
from wakeful.db import bulk
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")

VALUES = [
    *({"x": value} for value in (1, True, 1.0)),
    {"z": 1, "aa": {"b": None, "a": []}},
    [2**64, -(10**40), 1e22, 0.1],
    ' \x00 \r\n \u2028 é 😀 \\ "',
    '{"a": 1}',
    *("", "none", 0, False, [], {}),
]


def exactly(values):
    return sorted(map(json.dumps, values))


def test_it_is_returned_and_given_to_the_agent(clock, owner, bot):
    owner.patch("agents/bot", {"capacity": 100})
    items = [
        {"conversation_key": f"b{n}", "message": "x", "delay_seconds": 60, "data": value}
        for n, value in enumerate(VALUES)
    ]
    shown = [each["reminder"] for each in bot.batch(items)]
    for n, value in enumerate(VALUES):
        shown.append(bot.set(f"s{n}", data=value))
        called = bot.user(f"t{n}").tool("timer_create", text="x", after_seconds=60, data=value)
        shown.append(called["timer"])
    listed = bot.get("wakeups")
    clock.tick(minutes=1)
    for rows in (shown, listed, bot.claim()):
        assert exactly(each["data"] for each in rows) == exactly(VALUES * 3)


def test_edits_and_approval_keep_it_exact(manual, owner, bot):
    timer, before = bot.user("a").timer(None, after_seconds=600), None
    owner.steer(timer, "approve")
    for value in [*VALUES, None]:
        proposed = bot.edit(timer, data=value)["proposal"]["fields"]["data"]
        after = owner.steer(timer, "approve")
        changed = bot.changes(timer)[0]["fields"]["data"]
        shown = [
            after["data"],
            *(each[end] for each in (proposed, changed) for end in ("from", "to")),
        ]
        assert json.dumps(shown) == json.dumps([value, before, value, before, value])
        before = value


def test_other_edits_and_a_models_placeholder_leave_it(bot):
    reminder = bot.set("a", data={"id": 7}, name="tea")
    edited = bot.user("a").tool("edit_reminder", reminder_id=reminder["id"], message="y", data={})
    assert edited["reminder"]["data"] == {"id": 7}
    assert bot.set("a", 200, name="tea")["data"] is None


def test_limits(bot):
    assert len(bot.set("a", data="é" * 8191)["data"]) == 8191
    assert "16 kB" in bot.set("a", 400, data="é" * 8192)["detail"]
    for value in (float("nan"), "\ud800"):
        assert list(bot.set("a", 400, data=value)["fields"]) == ["data"]


def test_prompt_has_it(clock, ada, room):
    ada.timer(room, after_seconds=60, data={"id": 2**64})
    clock.tick(minutes=1)
    assert f'{{"id": {2**64}}}' in brief(*start()).as_prompt()


def test_bulk_writes_keep_json_apart(bot):
    ids, values = [bot.set(key)["id"] for key in "abc"], [{"x": 1}, {"x": True}, {"x": 2**64}]
    for count in (2, 3):
        bulk.update(
            Wakeup, [{"id": id, "match": v} for id, v in zip(ids[:count], values, strict=False)]
        )
        stored = Wakeup.objects.filter(pk__in=ids[:count]).values_list("match", flat=True)
        assert exactly(stored) == exactly(values[:count])
