"""Every route and every tool, tried by those who may not use it."""

import re

import pytest
from drf_spectacular.generators import SchemaGenerator

from tests.support.clients import Client, finish, inside, start
from wakeful.conversations.models import Message
from wakeful.errors import Unauthenticated
from wakeful.events.models import Event, Source
from wakeful.tools.registry import TOOLS
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")

GRANTS = ["task_collaboration", "scheduler"]
OPEN_TO_ALL = {
    "/health",
    "/api/me",
    "/api/preview",
    "/api/conversations",
    "/api/keys",
    "/api/inbox",
}
FOR_ANY_AGENT = {
    "/api/reminders",
    "/api/reminders/batch",
    "/api/schedules/batch",
    "/api/executions/retry",
}
WHEN = {"text": "x", "cron": "0 9 * * *"}
BODIES = {
    "reminders": {"message": "x", "delay_seconds": 60},
    "timers": WHEN,
    "schedules": WHEN,
    "messages": {"text": "x"},
    "members": {"name": "ada"},
    "events": {"name": "x"},
}


@pytest.fixture
def ids(owner, ada, lead, room):
    """Things that belong to the room, and to its lead."""
    owner.patch("agents/lead", {"builtin_tools": GRANTS})
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    ada.say(room, "Secret")
    (attempt,) = start()
    working = inside(attempt)
    return {
        "conversations": room,
        "executions": attempt.id,
        "teams": "crew",
        "agents": "lead",
        "members": "ada",
        "reminders": working.remind(message="Secret", delay_seconds=60)["id"],
        "timers": working.timer(room, text="Secret", after_seconds=60)["id"],
        "schedules": working.schedule(room, "daily at 9 Secret")["id"],
        "events": ada.emit(room, data="Secret")["id"],
        "sources": owner.post("sources", {"name": "hub", "kind": "plain", "join": [room]})["name"],
        "keys": owner.get("keys")[0]["id"],
        "checks": "any",
        "channels": 1,
        "attempt": attempt,
    }


@pytest.fixture(params=["stranger", "other agent", "no grant", "expired token", "no key"])
def intruder(request, ids, person, agent, ops):
    expired = inside(ids["attempt"])
    finish(ids["attempt"])
    return {
        "stranger": person("eve"),
        "other agent": agent("spy", builtin_tools=GRANTS),
        "no grant": ops,
        "expired token": expired,
        "no key": Client(""),
    }[request.param]


def everything():
    return [list(model.objects.values()) for model in (Wakeup, Message, Event, Source)]


def test_every_route_refuses(ids, intruder):
    before, schema = everything(), SchemaGenerator().get_schema(public=True)
    is_member = intruder.principal and intruder.principal.name == "ops"
    has_no_key = intruder.send("GET", "me").status_code == 401
    for route, methods in schema["paths"].items():
        if not route.startswith("/api/") or (route in OPEN_TO_ALL and not has_no_key):
            continue
        if route in FOR_ANY_AGENT and not has_no_key:
            continue
        path = re.sub(r"(\w+)/\{\w+\}", lambda found: f"{found[1]}/{ids[found[1]]}", route)
        body = BODIES.get(last := route.rpartition("/")[2], {})
        if body is WHEN or last == "events":
            body = body | {"conversation": ids["conversations"]}
        for method in methods:
            if is_member and "conversations" in route and (method == "get" or last == "messages"):
                continue
            if is_member and ("events" in route or "report" in route) and method == "get":
                continue
            response = intruder.send(method.upper(), path.removeprefix("/api/"), body)
            if last in ("complete", "renew") and intruder.key.startswith("exe_"):
                assert response.status_code == 409  # Told that it is too late.
            elif has_no_key:
                assert response.status_code == 401, (method, path)
            else:
                is_empty = response.json() in ([], {"schedule": [], "timer": []})
                assert response.status_code in (403, 404) or is_empty, (method, path)
    assert everything() == before


def test_every_tool_refuses(ids, intruder):
    before, room = everything(), {"conversation": ids["conversations"]}
    attempts = {
        "set_reminder": {"agent_name": "lead", **BODIES["reminders"]},
        "list_reminders": {"agent_name": "lead"},
        "cancel_reminder": {"reminder_id": ids["reminders"]},
        "edit_reminder": {"reminder_id": ids["reminders"], "message": "y"},
        "timer_edit": {"timer_id": ids["timers"], "text": "y"},
        "timer_create": room | WHEN,
        "timer_list": room,
        "timer_cancel": {"timer_id": ids["timers"]},
        "schedule": room | WHEN,
        "list_schedules": room,
        "edit_schedule": {"schedule_id": ids["schedules"], "text": "y"},
        "cancel_schedule": {"schedule_id": ids["schedules"]},
        "emit_event": room | {"name": "x"},
        "ask_person": {"question": "x"},
        "steer_wakeup": {"wakeup_id": ids["timers"], "action": "run"},
    }
    assert attempts.keys() == TOOLS.keys()
    for name, arguments in attempts.items():
        try:
            error = intruder.tool(name, **arguments)["error"]
        except Unauthenticated as refusal:
            error = refusal.code
        assert error in ("unauthenticated", "forbidden", "not_found"), name
    assert everything() == before
