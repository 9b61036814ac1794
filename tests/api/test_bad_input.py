import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.mark.parametrize(
    ("fields", "blamed", "cause"),
    [
        ({"at": "2026-01-01T09:00"}, ["at"], "in the past"),
        ({"at": 1799999999}, ["at"], "is a number"),
        ({"cron": "0 9 31 2 *"}, ["cron"], "never fires"),
        ({"cron": 5}, ["cron"], "string"),
        ({"cron": "0 9 * * *", "timezone": "Mars/Base"}, ["timezone"], "not a time zone"),
        ({"after_seconds": 60, "mentions": ["eve"]}, ["mentions"], "not a member"),
        ({"after_seconds": 60, "mentions": [{"a": 1}]}, ["mentions"], "string"),
        ({"after_seconds": 60, "cron": "0 9 * * *"}, ["after_seconds", "cron"], "were given"),
        ({}, ["after_seconds", "at", "cron"], "none was given"),
        ({"after_seconds": "banana"}, ["after_seconds"], "duration"),
        ({"after_seconds": True}, ["after_seconds"], "integer"),
        ({"after_seconds": 60.5}, ["after_seconds"], "integer"),
        ({"after_seconds": 0}, ["after_seconds"], "above zero"),
        ({"after_seconds": -60}, ["after_seconds"], "above zero"),
        ({"after_seconds": 10**400}, ["after_seconds"], "100 years"),
        ({"after_seconds": float("inf")}, ["after_seconds"], "integer"),
        ({"after_seconds": 60, "text": "a\0b"}, ["text"], "Null characters"),
        ({"after_seconds": 60, "text": "\ud83d"}, ["text"], "Surrogate"),
        ({"after_seconds": 60, "text": " "}, ["text"], "blank"),
        ({"after_seconds": 60, "text": ["Tea"]}, ["text"], "string"),
        ({"after_second": 60}, ["after_second"], "Did you mean after_seconds?"),
        ({"after_seconds": 60, "conversation": None}, ["conversation"], "which conversation"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_bad_field_is_named_and_nothing_is_stored(ada, room, fields, blamed, cause):
    error = ada.post("timers", {"conversation": room, "text": "Tea"} | fields, 400)
    assert (error["error"], list(error["fields"])) == ("invalid", blamed)
    assert cause in error["detail"]
    assert not Wakeup.objects.exists()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"text": ', 400, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "not valid JSON"),
        (b"[]", 400, "JSON object"),
        (b"null", 400, "required"),
        (b"", 400, "required"),
        (b"[" * 100_000, 400, "nested too deeply"),
        (b'{"after_seconds": ' + b"9" * 5000 + b"}", 400, "not valid JSON"),
        (b'{"text": "a", "text": "b"}', 400, "twice"),
        (b" " * (1024 * 1024 + 1), 413, "over 1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_body(ada, body, status, cause):
    assert cause in ada.post("timers", body, status)["detail"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "timers/%00", 400),
        ("GET", "timers?conversation=%00", 400),
        ("GET", "timers?limit=1001", 400),
        ("GET", "timers?limit=many", 400),
        ("GET", "timers?cursor=forged", 400),
        ("GET", "timers/%ED%A0%80", 404),
        ("GET", "timers/", 404),
        ("PUT", "timers", 405),
    ],
)
def test_bad_address_gets_the_same_shape_of_error(ada, method, path, status):
    assert {"error", "detail"} <= ada.call(method, path, None, status).keys()


def test_body_is_read_as_people_send_it(ada, room):
    body = {"conversation": " Room ", "text": " a\r\nb ", "after_seconds": " 60 ", "at": ""}
    sent = b"\xef\xbb\xbf" + json.dumps(body).encode()
    timer = ada.send("POST", "timers", sent, None, "application/x-www-form-urlencoded").json()
    assert (timer["text"], timer["fire_at"]) == ("a\nb", "2027-01-13T10:01:00Z")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
GOOD = {
    "timers": {"conversation": "room", "text": "Tea", "cron": "0 9 * * *", "timezone": "UTC"}
    | {"at": None, "after_seconds": None, "mentions": ["ops"], "discussion_seconds": 60},
    "agents/ops/reminders": {"message": "Go", "delay_seconds": 60, "fire_at": None, "model": "m"}
    | {"timeout_seconds": 1, "allowed_tools": []},
    "conversations": {"name": "new", "members": ["ada"], "lead": "ops"},
    "conversations/room/messages": {"text": "Hi", "thread": None},
    "agents": {"name": "bot", "webhook_url": None, "autonomy": True, "builtin_tools": []},
    "preview": {"rrule": "FREQ=DAILY", "every_seconds": None, "now": None, "count": 1},
}


@pytest.mark.parametrize("path", GOOD)
@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_value_in_any_field_is_a_server_error(owner, room, path, data):
    body = GOOD[path] | {data.draw(st.sampled_from(list(GOOD[path]))): data.draw(ANYTHING)}
    assert owner.send("POST", path, body).status_code < 500


def test_null_is_a_change_of_nothing(owner, ops):
    assert owner.patch("agents/ops", b"null") == owner.get("agents/ops")
