"""Every operation, by every way in, as each sort of caller."""

import html
import json
import posixpath
import re
from urllib.parse import urlsplit

import pytest
from django import test
from django.contrib import admin
from django.db import connection, transaction
from django.urls import get_resolver, resolve

from tests.auth.operations import OPERATIONS, WITHOUT_A_CALLER, Chat, Page, Rest, Tool
from tests.auth.world import World, everything
from tests.support.clients import confirmed
from wakeful.chat_commands import COMMANDS
from wakeful.conversations.models import GeneralPause
from wakeful.tools.registry import TOOLS

PEOPLE = {"operator", "creator", "member", "reader", "stranger"}
GROUPS = 4
"""The operations are tried in so many tests, which each build the world once."""


@pytest.fixture
def world(clock, owner, receiver, settings, tmp_path):
    settings.WAKEFUL_HOME, settings.WAKEFUL_RATE_LIMIT = tmp_path, 0
    settings.WAKEFUL_LEASE_SECONDS, settings.WAKEFUL_TIMER_MAX_ACTIVE = 600, 10
    return World(owner, clock, receiver.url)


class Writes:
    """Notes any statement that might write, since comparing all tables is slow."""

    were_made = False

    def __call__(self, execute, sql, *rest):
        self.were_made |= bool(re.search(r"\b(INSERT|(?<!FOR )(?<!KEY )UPDATE|DELETE)\b", sql))
        return execute(sql, *rest)


def browser_of(client):
    browser = test.Client()
    browser.force_login(client.principal)
    return browser


def filled(value, ids):
    return json.loads(re.sub(r"\{(\w+)\}", lambda m: str(ids[m[1]]), json.dumps(value)))


def attempt(way, client, browser, ids):
    """Go in by this way. Gives the answer's text, or None if the caller was turned away."""
    match type(way)(*filled(way, ids)):
        case Rest(method, path, body):
            data, headers = json.dumps(body or {}), {"Authorization": f"Bearer {client.key}"}
            path = posixpath.normpath(f"/api/{path}")
            answer = browser.generic(method, path, data, "application/json", headers=headers)
            assert answer.status_code < 300 or answer.status_code in (400, 403, 404), answer.text
            return answer.text if answer.status_code < 300 else None
        case Tool(name, arguments):
            result = client.tool(name, **arguments)
            assert result["success"] or result["error"] in ("forbidden", "not_found"), result
            return str(result) if result["success"] else None
        case Chat(text):
            said = client.send("POST", f"conversations/{ids['room']}/messages", {"text": text})
            return client.texts(ids["room"])[-1] if said.status_code == 201 else None
        case Page(path, None):
            answer = browser.get(path, follow=True)
            is_shown = answer.status_code == 200 and "login" not in answer.request["PATH_INFO"]
            return answer.text if is_shown else None
        case Page(path, form):
            answer = confirmed(browser, path, form)
            return answer.text if answer.status_code < 400 else None


@pytest.mark.parametrize("group", range(GROUPS))
def test_just_those_who_may_can(world, group):
    browsers = {name: browser_of(client) for name, client in world.callers.items()}
    wrong = []
    for name, (allowed, ways, shows, while_paused) in list(OPERATIONS.items())[group::GROUPS]:
        GeneralPause.objects.all().delete()
        for where in ({}, {"conversation": world.ids["room"]}) * while_paused:
            world.callers["operator"].post("pause", where | {"until": "2027-06-01"}, 200)
        before = everything()
        for way, (who, client) in ((way, each) for way in ways for each in world.callers.items()):
            if isinstance(way, Page | Chat) and who not in PEOPLE:
                continue
            with transaction.atomic(), connection.execute_wrapper(writes := Writes()):
                answer = attempt(way, client, browsers[who], world.ids)
                has_changed = writes.were_made and everything() != before
                transaction.set_rollback(True)
            has_seen = (
                shows is not None and answer is not None and filled(shows, world.ids) in answer
            )
            if (has_changed, has_seen) != (
                who in allowed and shows is None,
                who in allowed and shows is not None,
            ):
                wrong.append(f"{name}, as {who}, by {way}: {(answer or 'refused')[:100]!r}")
    assert not wrong, "\n".join(wrong)


def routes_in(patterns, start=""):
    for each in patterns:
        route = start + str(each.pattern).removeprefix("^" * bool(start))
        if hasattr(each, "url_patterns"):
            yield from routes_in(each.url_patterns, route)
        elif not route.startswith("admin/") and route not in WITHOUT_A_CALLER:
            view = getattr(each.callback, "cls", None)
            actions = getattr(each.callback, "actions", None) or (vars(view) if view else ["page"])
            yield from (
                (route, m)
                for m in ("get", "post", "patch", "delete", "put", "page")
                if m in actions
            )


def test_no_route_tool_command_or_page_is_missing_from_the_table():
    ways = [way for operation in OPERATIONS.values() for way in operation.ways]

    def route_of(path):
        return resolve(posixpath.normpath(urlsplit(re.sub(r"\{\w+\}", "1", path)).path)).route

    tried = {(route_of(f"/api/{w.path}"), w.method.lower()) for w in ways if isinstance(w, Rest)}
    tried |= {(route_of(way.path), "page") for way in ways if isinstance(way, Page)}
    # This is the route that erases a user, for a key that ends in /export.
    tried.add((route_of("/api/agents/a/conversations/k/export"), "delete"))
    assert set(routes_in(get_resolver().url_patterns)) - tried == set()
    assert {way.name for way in ways if isinstance(way, Tool)} == set(TOOLS)
    typed = {way.text.split()[0] for way in ways if isinstance(way, Chat)}
    assert {each.usage.split()[0] for each in COMMANDS.values()} - typed == set()


def test_agents_message_is_never_a_command(world):
    before = everything()[0]
    world.callers["run"].say(world.ids["room"], f"!approve {world.ids['asked_timer']}")
    assert everything()[0] == before


@pytest.mark.parametrize("is_operator", [False, True])
def test_read_only_persons_pages_offer_nothing_that_is_refused(world, wakeful, is_operator):
    wakeful("user", "update", "reader", "--operator" if is_operator else "--no-operator")
    browser = browser_of(world.callers["reader"])
    seen, waiting, buttons = set(), ["/overview", "/users?q=u1" if is_operator else "/"], set()
    waiting.append(f"/conversations/{world.ids['room']}/timers")
    while waiting:
        if (path := waiting.pop()) in seen or path.startswith(("/admin", "/static", "/docs")):
            continue
        seen.add(path)
        page = browser.get(path, follow=True)
        assert page.status_code == 200, path
        waiting += re.findall(r'href="(/[^"?#]*)', page.text)
        found = re.findall(r"<button(?![^>]*disabled)[^>]*>([^<]*)", page.text)
        buttons |= {html.unescape(each).strip() for each in found}
    assert len(seen) > 20
    assert buttons - {"Filter"} == {"Keep it", "Sign out", "Change the password", "Timers", "Close"}


def test_read_only_operator_only_looks_at_the_admin(world, person):
    browser, before = browser_of(person("watch", operator=True, read_only=True)), everything()
    for model, section in admin.site._registry.items():
        base = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        page = browser.get(base)
        assert (page.status_code, 'name="action"' in page.text) == (200, False), base
        assert browser.post(f"{base}add/", {}).status_code == 403, base
        if row := model.objects.first():
            changing = f"{base}{admin.utils.quote(row.pk)}/change/"
            assert browser.post(changing, {}).status_code == 403, base
            for action in section.actions or ():
                name = getattr(action, "__name__", action)
                browser.post(base, {"action": name, "_selected_action": [row.pk]})
    assert everything() == before
