"""A home that a release made opens in this one. `homes/` has one for each release."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.clients import eventually
from wakeful.wakeups.models import Status

HOMES = sorted(Path(__file__).with_name("homes").glob("*.sql"))
LISTS = ("timers", "schedules", "agents/bot/reminders", "agents/held/reminders")


@pytest.mark.parametrize("dump", HOMES, ids=lambda path: path.stem)
def test_home_of_a_release_is_migrated_and_fires(empty_site, dump):
    script = dump.read_text()
    empty_site.restore(dump)
    with closing(sqlite3.connect(empty_site.home / "wakeful.sqlite3")) as database:
        stored = dict(database.execute("SELECT id, status FROM wakeups_wakeup"))
        said = {text for (text,) in database.execute("SELECT text FROM conversations_message")}
    assert set(stored.values()) == set(Status.values)

    empty_site.set(RETENTION_DAYS=0)
    empty_site.serve("--no-worker")
    with empty_site.http(script.split()[3]) as http:  # Its first line has the owner's key.
        shown = [each for path in LISTS for each in http.get(f"{path}?status=all").json()]
        assert {each["id"]: each["status"] for each in shown} == stored

        def texts():
            rooms = [each["id"] for each in http.get("conversations").json()]
            lists = [http.get(f"conversations/{id}/messages").json() for id in rooms]
            return {message["text"] for messages in lists for message in messages}

        assert texts() == said
        empty_site.cluster()
        due = {each["id"] for each in shown if each.get("text", each.get("message")) == "Due"}
        assert len(due) >= 5

        def answered():
            runs = http.get("executions?status=succeeded&limit=1000").json()
            return {run["wakeup"] for run in runs}

        eventually(lambda: answered() >= due)


def test_matrix_room_of_the_first_release_carries_on(empty_site):
    empty_site.restore(HOMES[0])
    with closing(sqlite3.connect(empty_site.home / "wakeful.sqlite3")) as database, database:
        bot = "user_id, homeserver, device_id, access_token, position, trouble"
        database.execute(f"INSERT INTO matrix_bot ({bot}) VALUES ('@b:x', 'h', 'D', 't', 's9', '')")
    empty_site.run("user", "list")
    with closing(sqlite3.connect(empty_site.home / "wakeful.sqlite3")) as database:
        assert database.execute(
            "SELECT b.token, b.position, r.room_id, d.status, e.event_id, u.user_id "
            "FROM bridges_bot b JOIN bridges_room r USING (service) "
            "JOIN bridges_user u USING (service) JOIN bridges_event e ON e.room_id = r.room_id "
            "JOIN bridges_delivery d ON d.room_id = r.conversation_id"
        ).fetchall() == [("t", "s9", "!room", "pending", "$event", "@ada:example.org")]
