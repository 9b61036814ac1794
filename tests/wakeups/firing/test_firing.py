from contextlib import contextmanager

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.support.clients import brief, finish, fire, start, together
from wakeful.conversations.models import Execution, Message
from wakeful.wakeups.firing.batch import fire_due
from wakeful.wakeups.models import Firing, Wakeup
from wakeful.wakeups.queries import claim_due


def firings(client, timer):
    return client.get(f"timers/{timer['id']}/firings")


def status(client, timer):
    return client.get(f"timers/{timer['id']}")["status"]


@contextmanager
def database_refusing(word):
    """Have the database itself refuse any message whose text holds the word."""
    table, test = Message._meta.db_table, f"NOT LIKE '%{word}%'"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT no CHECK (text {test})")
        else:
            cursor.execute(
                f"CREATE TRIGGER no BEFORE INSERT ON {table} WHEN NOT new.text {test} "
                "BEGIN SELECT RAISE(ABORT, 'no'); END"
            )
        try:
            yield
        finally:
            is_postgres = connection.vendor == "postgresql"
            cursor.execute(
                f"ALTER TABLE {table} DROP CONSTRAINT no" if is_postgres else "DROP TRIGGER no"
            )


def test_nothing_fires_early_and_nothing_twice(clock, ada, room):
    timer = ada.timer(room, after_seconds=60)
    clock.tick(seconds=59)
    assert ada.messages(room) == []
    clock.tick(seconds=1)
    clock.tick(days=1)
    [message] = ada.messages(room)
    assert firings(ada, timer) == [
        {
            "id": Firing.objects.get().id,
            "cause": "rule",
            "manual": False,
            "due_at": "2027-01-13T10:01:00Z",
            "fired_at": "2027-01-13T10:01:00Z",
            "outcome": "posted",
            "reason": "",
            "late": False,
            "count": 1,
            "message": message["id"],
            "event": None,
        }
    ]


def test_looking_at_what_is_overdue_does_not_use_it_up(clock, ada, room):
    timer = ada.timer(room, at="2027-01-13T10:05")
    clock.skip(minutes=6)
    assert ada.get("timers")[0]["next"] == ["2027-01-13T10:05:00Z"]
    assert status(ada, timer) == "pending"
    fire()
    assert [message["wakeup"] for message in ada.messages(room)] == [timer["id"]]


def test_after_downtime_it_fires_once_and_says_when_it_was_due(clock, ada, room):
    timer = ada.timer(room, at="2027-01-13T11:02", timezone="Europe/Berlin")
    clock.tick(minutes=10)
    [text] = ada.texts(room)
    assert "8 minutes late: it was due Wed 13 Jan 2027, 11:02 (Europe/Berlin)" in text
    assert [firing["late"] for firing in firings(ada, timer)] == [True]


def test_missed_repeats_collapse_into_one_delivery_and_are_counted(clock, ada, room):
    timer = ada.timer(room, cron="0 * * * *")
    clock.tick(hours=5, minutes=20)
    [text] = ada.texts(room)
    assert "4 due times missed" in text
    assert [(f["due_at"][11:16], f["outcome"], f["count"]) for f in firings(ada, timer)] == [
        ("15:00", "posted", 1),
        ("11:00", "missed", 4),
    ]
    assert ada.get(f"timers/{timer['id']}")["fire_at"] == "2027-01-13T16:00:00Z"


@pytest.mark.parametrize(
    ("cron", "eve", "due"),
    [
        ("30 2 * * *", "2027-03-14T00:00Z", "2027-03-14T07:00:00Z"),
        ("30 1 * * *", "2027-11-07T00:00Z", "2027-11-07T05:30:00Z"),
    ],
)
def test_daily_timer_fires_once_in_the_night_of_a_clock_change(clock, ada, room, cron, eve, due):
    clock.set(eve)
    timer = ada.timer(room, cron=cron, timezone="America/New_York")
    for _ in range(48):
        clock.tick(minutes=15)
    assert [firing["due_at"] for firing in firings(ada, timer)] == [due]


def test_oldest_is_posted_first(clock, ada, room):
    for seconds in (30, 10, 20):
        ada.timer(room, text=str(seconds), after_seconds=seconds)
    clock.tick(seconds=31)
    assert [text.split()[3] for text in ada.texts(room)] == ["10", "20", "30"]


def test_corrupt_rule_is_set_aside_and_reported_and_the_rest_fire(clock, ada, room):
    corrupt, healthy = (ada.timer(room, cron="10 * * * *") for _ in range(2))
    Wakeup.objects.filter(pk=corrupt["id"]).update(rule_spec="%%%")
    assert len(ada.get("timers")) == 2
    clock.tick(minutes=10)
    assert [(f["outcome"], f["late"]) for f in firings(ada, healthy)] == [("posted", False)]
    [failed] = firings(ada, corrupt)
    assert (failed["outcome"], status(ada, corrupt)) == ("failed", "failed")
    assert "rule can't be read" in failed["reason"]
    assert any(corrupt["id"] in text and "has failed" in text for text in ada.texts(room))


@pytest.mark.django_db(transaction=True)
def test_failed_delivery_is_retried_each_minute_and_delays_no_other(clock, ada, room):
    stuck = ada.timer(room, text="poison", after_seconds=10)
    others = [ada.timer(room, after_seconds=10) for _ in range(5)]
    with database_refusing("poison"):
        clock.tick(seconds=10)
    assert {status(ada, timer) for timer in others} == {"fired"}
    assert "Delivery 1 failed" in ada.get(f"timers/{stuck['id']}")["warnings"][-1]
    clock.tick(seconds=59)
    assert status(ada, stuck) == "pending"
    clock.tick(seconds=1)
    assert [(f["due_at"], f["outcome"]) for f in firings(ada, stuck)] == [
        (stuck["fire_at"], "posted")
    ]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("refused", "notices"), [("AGT timer", 1), ("Tea", 0)])
def test_timer_is_cancelled_after_five_failed_deliveries(clock, ada, room, refused, notices):
    timer = ada.timer(room, cron="10 * * * *")
    clock.skip(minutes=9)
    statuses = []
    with database_refusing(refused):
        for _ in range(5):
            clock.tick(minutes=1)
            statuses.append(status(ada, timer))
    assert statuses == ["pending"] * 4 + ["cancelled"]
    assert [firing["outcome"] for firing in firings(ada, timer)] == ["failed"]
    assert len([text for text in ada.texts(room) if "is cancelled" in text]) == notices


def test_due_time_that_comes_round_again_is_not_posted_again(clock, ada, room):
    timer = ada.timer(room, after_seconds=10)
    clock.tick(seconds=10)
    Wakeup.objects.update(status="pending", look_at=timezone.now())
    for _ in range(6):
        clock.tick(minutes=1)
    assert Message.objects.filter(wakeup_id=timer["id"]).count() == Firing.objects.count() == 1


def test_queries_do_not_grow_with_the_batch(clock, owner, lead, settings):
    settings.WAKEFUL_REMINDER_MAX_PENDING = 100

    def queries_for(size):
        for n in range(size // 2):
            room = owner.post("conversations", {"name": "r", "lead": "lead"})["id"]
            owner.timer(room, cron=f"{n % 60} {11 + n // 60} * * *")
            lead.remind(delay_seconds=60 + n)
        clock.skip(hours=4)
        with CaptureQueriesContext(connection) as queries:
            assert fire_due(timezone.now()) == size
        Wakeup.objects.all().delete()
        clock.skip(hours=44)
        return len(queries)

    assert queries_for(2) == queries_for(120) <= 16
    assert Execution.objects.count() == 122


@pytest.mark.django_db(transaction=True)
def test_cancel_racing_a_firing_either_wins_or_is_refused(clock, ada, room):
    for _ in range(30):
        timer = ada.timer(room, after_seconds=10)
        clock.skip(seconds=10)
        answer, _ = together([lambda t=timer: ada.send("POST", f"timers/{t['id']}/cancel"), fire])
        fire()
        posted = Message.objects.filter(wakeup_id=timer["id"]).count()
        assert (answer.status_code, posted, status(ada, timer)) in [
            (200, 0, "cancelled"),
            (409, 1, "fired"),
        ]


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_poller_passes_over_rows_that_another_has(clock, ada, room):
    first, second = (ada.timer(room, after_seconds=seconds) for seconds in (10, 11))
    clock.skip(seconds=11)
    with transaction.atomic():
        assert claim_due(timezone.now(), 1)
        together([fire])
    assert (status(ada, first), status(ada, second)) == ("pending", "fired")


@pytest.mark.parametrize(
    "change", [{"rule_type": "cron"}, {"agent": None}, {"look_at": None}, {"status": "gone"}]
)
def test_database_refuses_an_impossible_reminder(ops, change):
    ops.remind(delay_seconds=60)
    with pytest.raises(IntegrityError), transaction.atomic():
        Wakeup.objects.update(**change)


def test_timer_that_comes_due_while_its_agent_is_answering_is_answered_next(clock, ada, room):
    ada.timer(room, after_seconds=10)
    ada.say(room, "A long job")
    [busy] = start()
    clock.tick(seconds=10)
    assert start() == []
    finish(busy, "Finished the job")
    [timer_run] = start()
    assert timer_run.triggered_by == "timer"
    assert [said["text"] for said in brief(timer_run).history] == ["A long job", "Finished the job"]
