"""Work that must not grow with what is stored, and limits that hold across processes."""

import re
import signal
import socket
from collections import Counter
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from project.front_door import AT_ONCE
from tests.support.clients import answer_all, eventually
from tests.support.sites import is_gone
from wakeful.accounts import keys
from wakeful.accounts.models import Person
from wakeful.conversations.models import Conversation, Execution
from wakeful.host import read_access
from wakeful.runs import claim


def queries_of(work):
    with CaptureQueriesContext(connection) as captured:
        work()
    return len(captured)


def test_lease_looks_at_a_few_agents_and_each_has_its_turn(owner, agent, monkeypatch):
    monkeypatch.setattr(claim, "AGENTS_AT_ONCE", 3)
    monkeypatch.setattr(claim, "_turns", claim.Turns())
    for n in range(20):
        agent(f"bot{n}"), owner.say(f"bot{n}", "Go")
    assert queries_of(lambda: claim.claim(2, timezone.now())) < 15
    assert len(claim.claim(100, timezone.now())) == 18


def test_conversation_with_many_members_takes_a_few_queries(owner):
    people = Person.objects.bulk_create(Person(name=f"p{n}") for n in range(100))
    body = {"name": "all", "members": [each.name for each in people]}
    assert queries_of(lambda: owner.post("conversations", body)) < 15
    assert queries_of(lambda: owner.say("all", "Hello")) < 15


@pytest.mark.parametrize(("limit", "most"), [(10, 10), (200, 208)])
def test_rate_limit_holds_across_processes(clock, settings, owner, monkeypatch, limit, most):
    settings.WAKEFUL_RATE_LIMIT, processes, statuses = limit, [{}, {}, {}], Counter()
    for n in range(limit + 30):
        monkeypatch.setattr(keys, "_counts", processes[n % 3])
        statuses[owner.send("GET", "me").status_code] += 1
    assert limit <= statuses[200] <= most
    clock.skip(minutes=1)
    owner.get("me")


def test_several_web_processes_share_the_port_and_end_with_the_first(site, owner):
    server = site.serve("--no-worker", "--web-processes=2")
    (other,) = eventually(server.descendants)
    server.send_signal(signal.SIGSTOP)
    with site.http(owner.key) as http:
        assert http.get("me").json()["name"] == "owner"
    server.kill()
    eventually(lambda: is_gone(other.pid))


def test_second_server_is_advertised_only_once_the_first_has_stopped(site):
    def advertised():
        return {read_access(site.home).url, (site.home / "url").read_text()}

    first, its_url = site.serve("--no-worker"), site.url
    second = site.serve("--no-worker")
    assert advertised() == {its_url}
    assert "Another server has this home" in second.log
    first.terminate()
    eventually(lambda: advertised() == {site.url})


def test_verbs_and_runs_read_no_whole_history(clock, owner, bot, room):
    """SQLite has no statistics, so its plans are the same for any amount of history."""
    with CaptureQueriesContext(connection) as captured:
        made = owner.schedule(room, "every minute @ops look")
        owner.schedule(room, after=made["id"])
        for _ in range(2):
            clock.tick(minutes=1)
            answer_all()
        bot.batch([{"conversation_key": 1, "message": "Go", "delay_seconds": 60}])
        owner.steer(made, "pause"), owner.steer(made, "cancel"), clock.tick()
    reads = [each["sql"] for each in captured if 'FROM "conversations_execution"' in each["sql"]]
    assert reads
    for sql in reads if connection.vendor == "sqlite" else ():
        plan = str(connection.connection.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
        by_agent = "LIMIT 20" not in sql and "execution_by_agent" in plan  # Apart from last costs.
        assert not by_agent, sql
        assert not re.search(r"SCAN (conversations_execution|U0)('| USING INDEX sqlite_)", plan), (
            sql
        )


def connect(site, request):
    """Send the start of a request, on a socket that can take very little of the answer."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.settimeout(30)
    client.connect(("127.0.0.1", urlsplit(site.url).port))
    client.sendall(f"{request}\r\nHost: localhost\r\n\r\n".encode())
    return client


def test_clients_that_stop_reading_keep_nobody_out(site, owner, ada, room):
    for _ in range(120):
        owner.say(room, "@ada " + "x" * 60_000)
    site.serve("--no-worker")
    key = f"HTTP/1.1\r\nAuthorization: Bearer {owner.key}\r\nAccept: text/event-stream, */*"
    with ExitStack() as stack:
        for path in (f"/api/conversations/{room}/messages?limit=1000", "/mcp"):
            for _ in range(AT_ONCE + 1):
                assert stack.enter_context(connect(site, f"GET {path} {key}")).recv(1)
        with site.http(owner.key) as http:
            assert http.get("me").json()["name"] == "owner"


def test_delivery_to_an_unknown_address_is_refused_unread(site):
    site.serve("--no-worker")
    with connect(site, "POST /hooks/none HTTP/1.1\r\nContent-Length: 20000000") as client:
        assert client.recv(12) == b"HTTP/1.1 404"


def test_what_is_under_way_is_found_without_reading_a_history(ada, room):
    for _ in range(60):
        ada.say(room, "@ops Go")
    Execution.objects.update(status="succeeded", look_at=None, finished_at=timezone.now())
    if connection.vendor == "postgresql":  # It plans by statistics, and scans tables this small.
        connection.cursor().execute("ANALYZE conversations_execution; SET LOCAL enable_seqscan = 0")
    runs = Execution.objects.filter(conversation__in=Conversation.objects.values("pk")).order_by()
    for rows, index in [
        (runs.filter(needs_a_look=True), "execution_in_inbox"),
        (runs.asking(timezone.now()), "execution_"),
        (runs.running(), "execution_lease"),
    ]:
        plan = rows.explain()
        assert index in plan
        assert "by_conversation" not in plan
