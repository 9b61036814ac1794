"""A number in `data` comes out as it went in, by every way in and out."""

import json

import pytest

from tests.support.clients import brief, start
from wakeful import exact_json
from wakeful.auth.tokens import identify
from wakeful.tools.registry import call_tool

DATA = '{"amount":12345678901234567.89,"price":[19.90,1E3,-0.0,0.1]}'


def test_data_is_told_as_it_was_sent(clock, owner, room):
    body = f'{{"conversation":"{room}","text":"@ops","on_event":"paid","data":{DATA}}}'
    made = owner.send("POST", "schedules", body.encode())
    assert DATA in made.text
    event = f'{{"conversation":"{room}","name":"paid","data":{DATA}}}'
    id = owner.send("POST", "events", event.encode()).json()["id"]
    for path in (f"events/{id}", "schedules", "wakeups/export"):
        assert DATA in owner.send("GET", path).text
    told = brief(*start())
    assert b"".join(told.as_json()).decode().replace(" ", "").count(DATA) == 2
    assert told.as_prompt().replace(" ", "").count(DATA) == 2


def test_tool_keeps_them_too(clock, ops):
    sent = f'{{"message":"Pay","delay_seconds":60.00,"data":{DATA}}}'
    assert call_tool(identify(ops.key), "set_reminder", sent)["success"]
    assert DATA in ops.send("GET", "reminders").text


@pytest.mark.parametrize(
    ("wanted", "sent", "fits"),
    [
        ('"19.90"', "19.90", True),
        ('"19.90"', "19.9", True),
        ("19.90", '"19.90"', True),
        ("12", "1.2e1", True),
        ("12345678901234567.89", "12345678901234567.890", True),
        ("12345678901234567.89", "12345678901234567.88", False),
        ('"1.10"', '"1.1"', False),
        ('"007"', "7", False),
        ("1", "true", False),
        ("1", '"1e99999999999999999999"', False),
    ],
)
def test_number_matches_any_spelling_of_itself(clock, owner, room, wanted, sent, fits):
    listener = f'{{"conversation":"{room}","text":"x","on_event":"e","match":{{"n":{wanted}}}}}'
    owner.post("schedules", listener.encode())
    event = f'{{"conversation":"{room}","name":"e","data":{{"n":{sent}}}}}'
    assert bool(owner.post("events", event.encode(), 202)["matched"]) == fits


def test_text_stays_text_beside_a_number():
    value = exact_json.loads('{"1.50": ["1.50", 1.50, "\\"1.50"]}')
    assert exact_json.dumps(value) == '{"1.50": ["1.50", 1.50, "\\"1.50"]}'
    assert json.loads(exact_json.dumps(value, indent=2)) == value
