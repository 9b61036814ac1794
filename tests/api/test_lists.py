import re

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

pytestmark = pytest.mark.usefixtures("clock")


def pages(client, path):
    while path:
        answer = client.send("GET", path)
        yield answer.json()
        link = re.fullmatch(r'<http://testserver/api/(.*)>; rel="next"', answer.get("Link", ""))
        path = link and link[1]


def test_link_header_leads_through_rows_that_are_due_at_one_instant(ada, room):
    ids = {ada.timer(room, after_seconds=60 + n // 5)["id"] for n in range(11)}
    found = list(pages(ada, "timers?limit=3"))
    assert [len(page) for page in found] == [3, 3, 3, 2]
    assert {timer["id"] for page in found for timer in page} == ids


def test_messages_run_oldest_first_and_executions_newest_first(ada, room):
    texts = [ada.say(room, str(n))["text"] for n in range(5)]
    messages = pages(ada, f"conversations/{room}/messages?limit=2")
    assert [message["text"] for page in messages for message in page] == texts
    executions = pages(ada, "executions?limit=2")
    assert [execution["message"] for page in executions for execution in page] == texts[::-1]


@pytest.mark.parametrize(
    "path",
    [
        "timers",
        "agents/ops/reminders",
        "executions",
        "conversations",
        "conversations/room/messages",
    ],
)
def test_queries_of_a_list_do_not_grow_with_it(owner, room, path):
    def queries_after_adding(count):
        for _ in range(count):
            owner.timer(room, cron="0 9 * * *")
            owner.remind("ops", delay_seconds=60)
            owner.say(room, "Go")
            owner.post("conversations", {"name": "more", "lead": "ops"})
        with CaptureQueriesContext(connection) as queries:
            owner.get(path)
        return len(queries)

    assert queries_after_adding(1) == queries_after_adding(5)


def test_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/agents/{name}/reminders/{id}/cancel" in (tmp_path / "schema.yaml").read_text()


def test_docs_need_no_key_and_nothing_from_outside(client, db):
    assert client.get("/api/schema").status_code == 200
    page = client.get("/docs").text
    assert "swagger-ui" in page
    assert not re.search(r"(src|href)=\"(https?:)?//", page)


def test_wakeups_are_filtered_by_the_agent_that_they_wake(owner, room):
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    for text in ("@ops one", "two", "@crew three"):
        owner.schedule(room, text=text, cron="0 9 * * *")
    woken = {
        name: sorted(each["text"] for each in owner.get(f"schedules?agent={name}"))
        for name in ("OPS", "lead", "nobody")
    }
    assert woken == {
        "OPS": ["@crew three", "@ops one"],
        "lead": ["@crew three", "two"],
        "nobody": [],
    }


def test_executions_are_filtered_by_time(clock, ada, room):
    for text in ("one", "two", "three"):
        ada.say(room, text)
        clock.skip(hours=1)
    assert len(ada.get("executions?since=2027-01-13T11:00:00Z")) == 2
    assert len(ada.get("executions?since=2027-01-13&before=2027-01-13T12:00:00+00:00")) == 2
    assert "since" in ada.get("executions?since=soon", 400)["fields"]
