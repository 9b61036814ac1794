"""Clocks that step, hosts that sleep, and hosts that disagree about the time."""

from datetime import datetime, timedelta
from threading import Event

import pytest
import time_machine
from django.db import OperationalError, connection, transaction
from django.utils import timezone

from tests.support.clients import answer_all, eventually, start, together
from wakeful.cluster import poller
from wakeful.conversations.models import Execution
from wakeful.conversations.posting import notice, publish
from wakeful.db import clock as shared_clock
from wakeful.runs import claim
from wakeful.wakeups.models import Firing


def test_conversation_keeps_its_order_when_the_clock_is_set_back(clock, ada, room):
    first = ada.say(room, "One")
    clock.skip(minutes=-10)
    ada.say(room, "Two")
    ada.timer(room, after_seconds=60)
    clock.tick(minutes=1)
    ada.say(room, "/stop")
    later = ada.get(f"conversations/{room}/messages?after={first['id']}")
    assert [each["origin"] for each in later] == ["chat", "timer", "command", "notice"]
    assert {each["message_id"] for each in ada.get("executions")} == {
        each["id"] for each in (first, *later[:2])
    }


def test_agents_stay_bounded_when_the_clock_is_set_back(clock, settings, ada, room):
    settings.WAKEFUL_DISCUSSION_MAX_REPLIES = 3
    ada.say(room, "@ops begin")
    clock.skip(minutes=-10)
    assert len(answer_all("@ops @lead go on")) == 6


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_follower_misses_no_message_that_is_committed_late(ada, room):
    is_written, waiting = (
        Event(),
        "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted",
    )

    def write_slowly():
        with transaction.atomic(), connection.cursor() as cursor:
            publish([notice(room, None, "Slow", timezone.now())])
            is_written.set()
            eventually(lambda: cursor.execute(waiting).fetchone())

    def follow():
        is_written.wait()
        publish([notice(room, None, "Quick", timezone.now())])
        return ada.texts(room)

    assert together([write_slowly, follow])[1] == ["Slow", "Quick"]


def test_after_sleep_holders_may_renew_and_only_then_are_given_up(clock, by_hand, ada, room):
    ada.say(room, "Go"), ada.say(room, "@ops go")
    alive, dead = start()
    clock.skip(hours=1)
    for _ in range(6):
        by_hand.step()
        assert Execution.objects.get(pk=alive.pk).losses == 0
        claim.renew([alive], timezone.now())
        clock.skip(seconds=3)
    assert Execution.objects.get(pk=dead.pk).losses == 1


def test_after_a_full_disk_holders_may_renew(clock, by_hand, ada, room, monkeypatch):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    ada.say(room, "Go")
    start()
    with monkeypatch.context() as patch:
        patch.setattr("wakeful.cluster.dispatcher.reap", fail)
        with pytest.raises(OperationalError):  # noqa: PT012
            for _ in range(6):
                clock.skip(seconds=3)
                by_hand.step()
    by_hand.step()
    assert Execution.objects.values_list("status", "losses").get() == ("running", 0)


@pytest.mark.postgres
def test_batch_written_early_is_let_go_if_the_clock_is_set_back(clock, owner, room, monkeypatch):
    slept = []
    monkeypatch.setattr(poller.time, "sleep", lambda s: (slept.append(s), clock.skip(minutes=-1)))
    owner.timer(room, after_seconds=60)
    clock.skip(seconds=59.99)
    poller.Poller().step(timezone.now())
    assert (slept, Firing.objects.count()) == ([0.01], 0)


@pytest.mark.postgres
@pytest.mark.parametrize("hours", [-1, 1])
def test_host_goes_by_the_databases_clock(owner, room, settings, monkeypatch, hours):
    settings.FOLLOW_DATABASE_CLOCK, began = True, timezone.now()
    monkeypatch.setattr(shared_clock, "skew", shared_clock.Skew())
    shared_clock.check()
    with time_machine.travel(began + timedelta(hours=hours)):
        timer = owner.timer(room, after_seconds=600)
    due_at = datetime.fromisoformat(timer["fire_at"])
    assert timedelta(minutes=9) < due_at - began < timedelta(minutes=20)


@pytest.mark.postgres
def test_batch_written_early_heeds_a_step_of_the_databases_clock(clock, owner, room, monkeypatch):
    """Until the database is asked, a host takes a step of its own clock for an error."""
    slept = []
    monkeypatch.setattr(poller.time, "sleep", lambda s: (slept.append(s), clock.skip(seconds=s)))
    monkeypatch.setattr(shared_clock, "check", lambda: slept and clock.skip(minutes=-1))
    owner.timer(room, after_seconds=60)
    clock.skip(seconds=59.99)
    poller.Poller().step(timezone.now())
    assert (slept, Firing.objects.count()) == ([0.01], 0)
