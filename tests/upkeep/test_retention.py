import os
from datetime import timedelta

import pytest
from django.utils import timezone

from schedules.hooks import FOLDER
from tests.support.clients import answer_all, brief, start
from wakeful.conversations.models import Execution, Message
from wakeful.upkeep import retention
from wakeful.wakeups.models import Firing, Wakeup


def test_old_history_is_pruned_but_nothing_that_is_needed(clock, owner, room, ops, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_SIZE", 2)
    root = owner.say(room, "A root")["id"]
    yearly = owner.schedule(room, cron="0 9 1 1 *", thread=root)
    for _ in range(3):
        owner.timer(room, after_seconds=60)
    clock.tick(minutes=1)
    answer_all()
    waiting = owner.say(room, "Still unanswered")["id"]
    clock.skip(days=89)
    assert retention.prune() == 0
    clock.skip(days=2)
    retention.prune()
    assert [each.id for each in Message.objects.all()] == [root, waiting]
    assert (Wakeup.objects.get().id, Execution.objects.get().status) == (yearly["id"], "queued")
    assert not Firing.objects.exists()


def test_shortest_retention_keeps_caps_and_idempotency(clock, settings, ops):
    settings.WAKEFUL_RETENTION_DAYS = settings.WAKEFUL_REMINDER_MAX_PER_DAY = 1
    first = ops.remind(delay_seconds=60, idempotency_key="k")
    clock.tick(minutes=1)
    answer_all()
    clock.skip(hours=23)
    retention.prune()
    assert ops.remind(delay_seconds=60, idempotency_key="k", status=200)["id"] == first["id"]
    ops.remind(delay_seconds=60, status=429)


@pytest.mark.parametrize("in_a_thread", [True, False])
def test_what_a_pending_wakeup_will_be_told_stays(clock, settings, owner, room, in_a_thread):
    settings.WAKEFUL_HISTORY_LIMIT = 3
    where = {"thread": owner.say(room, "A root")["id"]} if in_a_thread else {}
    for text in "abcd":
        owner.say(room, text, **where)
    owner.say("ops", "Elsewhere")
    answer_all("")
    owner.schedule(room, text="Do as agreed above", at="2027-06-01T10:00", **where)
    clock.set("2027-06-01T10:00Z")
    retention.prune()
    assert [each.text for each in Message.objects.all()] == [*["A root"] * in_a_thread, *"bcd"]
    clock.tick(seconds=0)
    assert [each["text"] for each in brief(*start()).history] == [*"bcd"]


def test_last_reply_and_coming_skip_of_a_rare_job_stay(clock, owner, room):
    yearly = owner.schedule(room, cron="0 11 13 1 *")
    clock.tick(hours=1)
    answer_all("Renewed")
    owner.steer(yearly, "skip")
    clock.skip(days=200)
    retention.prune()
    owner.edit(yearly, cron="0 11 13 1,2 *")
    clock.set("2028-01-13T11:00Z"), clock.tick(seconds=0)
    assert owner.outcomes(yearly) == ["skipped"]
    clock.tick(days=31)
    assert brief(*start()).previous_reply == "Renewed"


def test_old_receipts_go_and_an_agents_own_files_stay(clock, db, settings, tmp_path):
    settings.WAKEFUL_HOME, files = tmp_path, {}
    for place in ("ops", "ops/ada-2"):
        (folder := tmp_path / "workspaces" / place / FOLDER).mkdir(parents=True)
        for name, days, stays in (("a" * 64, 91, False), ("b" * 64, 89, True), ("own", 91, True)):
            (path := folder / f"{name}.json").touch()
            os.utime(path, (0, (timezone.now() - timedelta(days)).timestamp()))
            files[path] = stays
        (left := folder / f".{'a' * 64}.x7k_2").touch()
        os.utime(left, (0, 0))
        files[left] = False
    retention.prune()
    assert {path: path.exists() for path in files} == files
