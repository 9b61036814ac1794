import pytest
from django.utils import timezone

from tests.support.clients import together
from wakeful.wakeups.models import Heartbeat, Wakeup

KEY = {"Idempotency-Key": "boot"}
PATH = "agents/ops/reminders"
BODY = {"message": "Check the PR", "delay_seconds": 7200}


def test_one_create_sent_fifty_times_makes_one_row(clock, ops):
    first = ops.post(PATH, BODY, 201, KEY)
    for _ in range(49):
        clock.skip(seconds=1)
        assert ops.post(PATH, BODY | {"delay_seconds": "7200"}, 200, KEY) == first
    assert Wakeup.objects.count() == 1


def test_same_create_without_a_key_warns_of_its_twin(clock, ops, ada, room):
    first, timer = ops.post(PATH, BODY), ada.timer(room, cron="0 9 * * *")
    clock.skip(seconds=5)
    assert f"identical reminder, {first['id']}" in ops.post(PATH, BODY)["warnings"][-1]
    assert f"identical timer, {timer['id']}" in ada.timer(room, cron="0 9 * * *")["warnings"][-1]
    assert "identical" not in str(ops.post(PATH, BODY | {"delay_seconds": 60})["warnings"])


def test_key_with_another_body_is_a_conflict(ops):
    ops.post(PATH, BODY, 201, KEY)
    ops.post(PATH, BODY | {"message": "Another"}, 409, KEY)


def test_repeat_is_answered_even_after_its_time_has_passed(clock, ops):
    body = {"message": "Go", "fire_at": "2027-01-13T10:05Z"}
    first = ops.post(PATH, body, 201, KEY)
    clock.tick(hours=1)
    assert ops.post(PATH, body, 200, KEY)["id"] == first["id"]


def test_key_lasts_a_day_and_belongs_to_its_sender(clock, owner, ops):
    ops.post(PATH, BODY, 201, KEY)
    owner.post(PATH, BODY, 201, KEY)
    clock.skip(hours=24)
    ops.post(PATH, BODY, 201, KEY)
    assert Wakeup.objects.count() == 3


def test_refused_create_does_not_use_up_its_key(ops):
    ops.post(PATH, BODY | {"delay_seconds": 1}, 400, KEY)
    ops.post(PATH, BODY, 201, KEY)


@pytest.mark.django_db(transaction=True)
def test_parallel_repeats_make_one_row(ops):
    answers = together([lambda: ops.send("POST", PATH, BODY, KEY)] * 10)
    assert sorted(answer.status_code for answer in answers) == [200] * 9 + [201]
    assert {answer.json()["id"] for answer in answers} == {Wakeup.objects.get().id}


def test_create_with_no_cluster_is_stored_with_a_warning(clock, client, ops):
    assert "No cluster is running" in ops.post(PATH, BODY)["warnings"][0]
    assert client.get("/health").status_code == 503

    Heartbeat.objects.create(name="a poller", seen_at=timezone.now())
    assert ops.get(PATH)[0]["warnings"] == []
    assert client.get("/health").status_code == 503
    Heartbeat.objects.create(name="a dispatcher", role="dispatcher", seen_at=timezone.now())
    assert client.get("/health").status_code == 200

    clock.skip(seconds=11)
    assert client.get("/health").status_code == 503


def test_confirmation_says_when_nobody_can_answer(owner):
    room = owner.post("conversations", {"name": "empty"})["id"]
    assert "No agent will answer" in owner.timer(room, after_seconds=60)["warnings"][-1]
    owner.post("agents", {"name": "idle", "autonomy": True})
    assert "has no runner" in owner.remind("idle", delay_seconds=60)["warnings"][-1]
