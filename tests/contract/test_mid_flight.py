"""A home that was stopped mid-flight goes on where it was, on SQLite and on PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import Schedule

from tests.support.clients import Client, answer_all, ask_gates
from wakeful.cluster.sentinel import schedule_housekeeping
from wakeful.conversations.models import Execution
from wakeful.notifications.models import Notification, StandingAlert
from wakeful.runs.outages import report_absences
from wakeful.runs.settle import reap
from wakeful.upkeep.setup import open_workspace
from wakeful.wakeups.models import Wakeup

HOMES = sorted(Path(__file__).with_name("homes").glob("mid-flight/*.sql"))


def replace_sqlite(old):
    connection.ensure_connection()
    old.backup(connection.connection)


def empty_database():
    ContentType.objects.clear_cache()
    if connection.vendor == "sqlite":
        with closing(sqlite3.connect(":memory:")) as nothing:
            replace_sqlite(nothing)
    else:
        with connection.cursor() as cursor:
            cursor.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def replace_postgresql(old):
    """The release's own migrations make the tables, and the rows are copied from its dump."""
    empty_database()
    applied = old.execute("SELECT app, name FROM django_migrations ORDER BY id").fetchall()
    executor = MigrationExecutor(connection)
    executor.migrate([each for each in dict(applied).items() if each in executor.loader.graph])
    tables = set(connection.introspection.table_names()) - {"django_migrations"}
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {', '.join(tables)}")
        for table in tables:
            rows = old.execute(f"SELECT * FROM {table}")
            columns = ", ".join(f'"{each[0]}"' for each in rows.description)
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        released = [model for model in apps.get_models() if model._meta.db_table in tables]
        for statement in connection.ops.sequence_reset_sql(no_style(), released):
            cursor.execute(statement)


def put_in_place(dump):
    """Make the test's database the release's, and give the ids and statuses that it stored."""
    with closing(sqlite3.connect(":memory:")) as old:
        old.executescript(dump.read_text())
        stored = dict(old.execute("SELECT id, status FROM wakeups_wakeup"))
        (replace_sqlite if connection.vendor == "sqlite" else replace_postgresql)(old)
    connection.close()
    ContentType.objects.clear_cache()
    return stored


@pytest.fixture(params=HOMES, ids=lambda path: path.stem)
def home(request, transactional_db, clock):
    """The owner's client, the ids and statuses that the release stored, and its version."""
    stored = put_in_place(request.param)
    open_workspace()
    key = request.param.read_text().split()[3]  # The dump's first line has the owner's key.
    return Client(key), stored, request.param.stem


def test_every_wakeup_goes_on_where_it_was(home, clock, settings, receiver):
    owner, stored, release = home
    paths = ("timers", "schedules", "agents/bot/reminders")
    shown = [each for path in paths for each in owner.get(f"{path}?status=all")]
    assert {each["id"]: each["status"] for each in shown} == stored
    assert all(row.look_at == row.progress.look_at for row in Wakeup.objects.all())
    assert not Notification.objects.filter(conversation_id=None)
    it = {each.get("text") or each["message"]: each for each in shown}
    assert it["Paused"]["reason"] == "Paused by owner. Away"
    assert it["Cancelled"]["reason"] == "Cancelled by owner."
    assert owner.edit(it["Deferred"], request="at 10am")["fire_at"] == "2027-03-01T10:00:00Z"

    def fields(wakeup):
        return [wakeup[name] for name in ("status", "text", "cron", "max_runs", "daily_budget_usd")]

    approved, denied = (
        owner.steer(it["Edit to approve"], "approve"),
        owner.steer(it["Edit to deny"], "deny"),
    )
    assert fields(approved) == ["pending", "By the agent", "0 13 * * *", 7, 2]
    assert fields(denied) == ["pending", "Edit to deny", "0 12 * * *", None, 2]
    paused = owner.steer(it["Paused edit"], "approve")
    assert (paused["status"], paused["timezone"]) == ("paused", "Asia/Tokyo")
    owner.steer(it["New to approve"], "approve")

    settings.WAKEFUL_HOOK_FIRED = [receiver.url]
    owner.patch("agents/off", {"autonomy": True})
    for minutes in (0, 0.25, 0.75, 59, 30, 30, 60):
        clock.tick(minutes=minutes)
        ask_gates()
        reap(timezone.now())
        answer_all()
    posted = {
        text: [
            each["fired_at"][11:16] for each in owner.firings(wakeup) if each["outcome"] == "posted"
        ]
        for text, wakeup in it.items()
    }
    since_0_2 = {"Postponed": ["11:00"], "Paused until": ["12:00"], "Debounced": ["11:30"]}
    assert posted == {
        **({} if release == "0.1.0" else since_0_2),
        **{text: [] for text in ("Deferred", "Paused", "Cancelled", "Paused edit")},
        "No autonomy": ["10:00"],
        "Gated": ["10:00"],
        "Taken by a gatekeeper": ["10:00"],
        "Retrying": ["10:01"],
        "Quiet": ["11:00"],
        "Snoozed": ["08:30", "11:30"],
        "New to approve": ["12:00"],
        "Edit to deny": ["12:00"],
        "Edit to approve": ["13:00"],
        "@bot Leased": ["08:31"],
        "@bot Queued": ["08:32"],
    }
    runs = {run["wakeup"]: run for run in owner.get("executions")}
    leased, queued = (runs[it[text]["id"]] for text in ("@bot Leased", "@bot Queued"))
    tasks = [Execution.objects.get(pk=run["id"]).message.task for run in (leased, queued)]
    assert tasks == ["@bot Leased", "@bot Queued"]
    assert [(run["status"], run["attempt"]) for run in (leased, queued)] == [
        ("succeeded", 2),
        ("succeeded", 1),
    ]


@pytest.mark.parametrize("home", HOMES[2:], ids=lambda path: path.stem, indirect=True)
def test_question_still_waits_for_its_answer(home):
    owner, *_ = home
    (run,) = owner.get("executions?waiting_for=person")
    path = f"executions/{run['id']}"
    assert owner.get(f"{path}/steps")[0]["title"] == "Looked at the paints"
    owner.post(f"{path}/answer", {"question": run["question"]["id"], "text": "blue"}, 200)
    answer_all()
    assert owner.get(path)["status"] == "succeeded"


def test_tasks_that_a_release_scheduled_are_found_again(db):
    Schedule.objects.create(name="prune", func="wakeful.cluster.retention.prune")
    schedule_housekeeping()
    assert all(callable(import_string(each.func)) for each in Schedule.objects.all())


def mend_rows(name):
    """Apply one of the changes that rows of 0.2.0 get, to the rows that are there now."""
    migrations = MigrationExecutor(connection).loader
    operations = migrations.get_migration_by_prefix("wakeups", "0007").operations
    (mend,) = (each.code for each in operations if each.code.__name__ == name)
    mend(apps, None)


def test_loop_that_was_stuck_at_a_skipped_time_goes_on(clock, ada, room):
    loop = ada.schedule(room, until_done=True, cron="*/10 * * * *")
    skipped = Wakeup.objects.get().rule_at
    ada.steer(loop, "skip")
    Wakeup.objects.update(rule_at=skipped, look_at=skipped)
    mend_rows("free_times_of_loops")
    clock.tick(minutes=10)
    assert ada.outcomes(loop) == ["skipped", "posted"]


def test_absence_that_was_told_of_is_not_told_again(clock, owner, agent):
    puller = agent("puller", pull=True, webhook_url=None)
    owner.say("puller", "Go")
    clock.tick(minutes=2)
    home, person = puller.principal.home.id, owner.principal.pk
    subject = f"absent {puller.principal.pk} {home} {person}"
    StandingAlert.objects.create(subject=subject, told_at=timezone.now())
    mend_rows("move_alerts_of_absences")
    report_absences(timezone.now())
    assert (owner.notices("puller"), StandingAlert.objects.count()) == ([], 0)
    puller.post("executions/claim", {}, 200)
    report_absences(timezone.now())
    assert "asking for work again" in owner.notices("puller")[0]
