"""`wakeful move-to`, into a real PostgreSQL."""

import os
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psycopg
import pytest

from project import environment
from tests.support.clients import eventually
from tests.support.sites import WAKEFUL
from wakeful.errors import Refusal
from wakeful.upkeep import moving

pytestmark = pytest.mark.postgres

DUMP = Path(__file__).parents[1] / "contract/homes/0.2.0.sql"
SAMPLES = {
    "datetime": "2020-02-29 23:59:59.999999",
    "date": "2020-02-29",
    "bool": 1,
    "char(39)": "::1",
    "real": 0.1 + 0.2,
    "decimal": 52.520008,
    "text": '{"é\\n\\\\": [1e30, null]}',
}
SIGN_IN = (
    "from django.test import Client; from wakeful.accounts.models import Person;"
    "c = Client(); backend = 'django.contrib.auth.backends.ModelBackend';"
    "c.force_login(Person.objects.owner(), backend);"
    "print(c.cookies['sessionid'].value)"
)


@pytest.fixture
def url(request):
    server, name = os.environ["WAKEFUL_DATABASE_URL"], f"moved_{os.getpid()}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def counts_of(database, tables):
    return {t: database.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in tables}


def fill_empty_tables(file):
    """Give each table a row, so that a table which a later release adds is tried too."""
    with closing(sqlite3.connect(file)) as database, database:
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        tables = [name for (name,) in database.execute(listed)]
        for table in [name for name, count in counts_of(database, tables).items() if not count]:
            keys = {row[3]: row for row in database.execute(f"PRAGMA foreign_key_list({table})")}
            row = {}
            for _, column, type, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                row[column] = SAMPLES.get(type.lower(), 1 if "int" in type.lower() else "\\N")
                if key := keys.get(column):
                    first = database.execute(f"SELECT min({key[4]}) FROM {key[2]}").fetchone()[0]
                    row[column] = first or 1
            marks = ", ".join("?" * len(row))
            database.execute(f"INSERT INTO {table} VALUES ({marks})", list(row.values()))
        return counts_of(database, tables)


def test_home_that_was_stopped_mid_flight_goes_on_in_postgresql(empty_site, url):
    site, file = empty_site, empty_site.home / "wakeful.sqlite3"
    site.restore(DUMP)
    site.set(RETENTION_DAYS=0, CELERY_BROKER_URL="memory://")
    server, key = site.serve("--no-worker"), DUMP.read_text().split()[3]
    session = site.run("shell", "--no-imports", "-c", SIGN_IN)
    assert "Wakeful is running" in site.run("move-to", url, status=1)
    server.kill_all()
    site.set(CELERY_BROKER_URL="")
    counts = fill_empty_tables(file)

    site.set(DATABASE_URL=url)
    assert "run `wakeful move-to" in site.run("worker", status=1)
    killed = site.start(WAKEFUL, "move-to", url)
    with psycopg.connect(url, autocommit=True) as target:
        eventually(lambda: target.execute("SELECT to_regclass('wakeups_wakeup')").fetchone()[0])
        killed.kill_all()
        (site.home / ".env").unlink(missing_ok=True)
        (site.home / "wakeful.sqlite3-snapshot").unlink(missing_ok=True)
        assert f"Copied {sum(counts.values()):,} rows" in site.run("move-to", url)
        assert counts_of(target, counts) == counts
        samples = "notifications_notification, django_q_ormq, django_q_schedule, bridges_bot"
        target.execute(f"TRUNCATE {samples}, wakeups_leaderending, wakeups_heartbeat CASCADE")
    del site.env["WAKEFUL_DATABASE_URL"]
    assert "PostgreSQL already" in site.run("move-to", url, status=1)

    before = file.read_bytes()
    server = site.serve()
    assert httpx2.get(f"{site.url}/overview", cookies={"sessionid": session}).status_code == 200
    with site.http(key) as http:
        assert http.post("agents", json={"name": "new"}).status_code == 201
        shown = http.get("wakeups?status=all&limit=1000").json()
        due = {each["id"] for each in shown if each.get("text", each.get("message")) == "Due"}
        answered = "executions?status=succeeded&limit=1000"
        eventually(lambda: {run["wakeup"] for run in http.get(answered).json()} >= due)
    server.kill_all()
    with psycopg.connect(url) as target:
        posted = "SELECT wakeup_id, scheduled_for FROM conversations_message WHERE origin = ANY(%s)"
        times = Counter(target.execute(posted, [["reminder", "timer", "schedule"]]))
    assert (len(due) >= 5, set(times.values())) == (True, {1})

    assert file.read_bytes() == before
    (site.home / ".env").unlink()
    site.start(WAKEFUL, "serve", "--no-worker", "--port=0").wait_for("Everything is paused")


@pytest.fixture
def move(tmp_path, url, monkeypatch):
    """Moves a database of one table, which is made by hand in place of the migrations."""
    with closing(sqlite3.connect(file := tmp_path / "db")) as source:
        source.executescript(
            "CREATE TABLE t (id integer PRIMARY KEY AUTOINCREMENT, note text, at datetime);"
            "INSERT INTO t VALUES (1, 'a', '2027-01-01 09:00:00.123456');"
            "INSERT INTO t VALUES (2, 'b  ', NULL), (9, '', NULL);"
            "DELETE FROM t WHERE id = 9"
        )

    def run(columns="note text, at timestamptz", progress=lambda *_: None, more=""):
        with closing(sqlite3.connect(file)) as source:
            source.executescript(more)
        table = f"CREATE TABLE IF NOT EXISTS t (id serial PRIMARY KEY, {columns})"
        monkeypatch.setattr(moving, "_migrate", lambda *_, **__: run.target.execute(table))
        return moving.move_home(tmp_path, file, url, environment.database(tmp_path, url), progress)

    with psycopg.connect(url, autocommit=True) as run.target:
        yield run


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"columns": "note text, at timestamptz(3)"}, "copy of t differs at '?1"),
        ({"columns": "note varchar(1), at timestamptz"}, "copy of t differs at '?2"),
        ({"columns": "note integer, at timestamptz"}, "PostgreSQL says"),
        ({"more": "CREATE TABLE left_out (c); INSERT INTO left_out VALUES (1)"}, "left_out"),
    ],
)
def test_copy_that_is_not_exact_is_not_switched_to(db, move, tmp_path, how, said):
    with pytest.raises(Refusal, match=said):
        move(**how)
    assert not (tmp_path / ".env").exists()
    assert counts_of(move.target, ["t"]) == {"t": 0}


@pytest.mark.parametrize(
    "theirs", ["CREATE TABLE other (c int)", "CREATE TABLE t AS SELECT 7 id, '' note, now() at"]
)
def test_database_that_is_not_empty_is_refused(db, move, theirs):
    move.target.execute(theirs)
    with pytest.raises(Refusal, match="not empty"):
        move()


@pytest.mark.parametrize("stage", ["Copying", "Comparing", "after the commit"])
def test_move_that_was_stopped_can_be_run_again(db, move, tmp_path, stage):
    def stop(its_stage, done, total):
        if its_stage == stage:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        move(progress=stop)
    (tmp_path / ".env").unlink(missing_ok=True)
    assert move() == 2
    assert "WAKEFUL_DATABASE_URL" in (tmp_path / ".env").read_text()
    assert move.target.execute("INSERT INTO t DEFAULT VALUES RETURNING id").fetchone() == (10,)
