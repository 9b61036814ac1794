from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, finish, start
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Failed, Limited, Reply, Usage
from wakeful.runs.settle import reap
from wakeful.upkeep import doctor

pytestmark = pytest.mark.usefixtures("clock")


def limit(has_begun=False, usage=None, **wait):
    return Limited(timezone.now() + timedelta(**wait), has_begun, usage=usage or Usage())


def later(clock, **wait):
    clock.tick(**wait)
    reap(timezone.now())


def test_all_of_the_agents_work_waits_and_the_person_is_told_once(clock, owner, ada, room):
    owner.post("channels", {"person": "ada", "url": "json://127.0.0.1:9/"})
    for _ in range(2):
        ada.say(room, "@ops go", thread=ada.say(room, "@ada a topic")["id"])
    for run in start():
        finish(run, limit(hours=3, has_begun=True, usage=Usage(0.1)))
    ada.say(room, "@ops and this")
    assert "usage limit until" in ada.get("executions")[0]["notes"][0]
    assert "ops is at its usage limit" in next(doctor.agents())
    ada.say(room, "@lead you too")
    later(clock, hours=2, minutes=59)
    assert [run.agent.name for run in answer_all()] == ["lead"]
    later(clock, minutes=1)
    assert [run.attempt for run in answer_all(Reply("Done", usage=Usage(0.2)))] == [2, 2, 1]
    (told,) = ada.notices(room)
    assert "waits until" in told
    assert (Notification.objects.count(), owner.notices("ops")) == (1, [told])
    assert sorted(run["cost_usd"] for run in ada.get("executions?agent=ops")) == [0.2, 0.3, 0.3]


def test_limits_never_pause_a_schedule_or_use_up_attempts(clock, ada, room):
    schedule = ada.schedule(room, cron="0 * * * *")
    for _ in range(12):
        later(clock, hours=1)
        answer_all(limit(minutes=59))
    assert ada.again(schedule)["status"] == schedule["status"]
    assert [run["status"] for run in ada.get("executions")] == ["queued"]


def test_limit_without_a_reset_is_tried_now_and_then_and_told_once(clock, ada, room):
    ada.say(room, "@ops go")
    for _ in range(4):
        assert len(answer_all(Limited())) == 1
        later(clock, minutes=15)
    assert len(ada.notices(room)) == 1


@pytest.mark.parametrize(("has_begun", "repeats"), [(True, 0), (False, 1)])
def test_run_that_has_begun_is_not_repeated_with_one_attempt(
    clock, owner, ada, room, has_begun, repeats
):
    owner.patch("agents/ops", {"max_attempts": 1})
    ada.say(room, "@ops go")
    answer_all(limit(has_begun, hours=1))
    later(clock, hours=1)
    assert (len(answer_all()), len(ada.notices(room))) == (repeats, 1)


def test_person_ends_the_wait_or_the_run(clock, as_, ada, room):
    ada.say(room, "@ops go")
    (run,) = answer_all(limit(days=3))
    assert "Try now" in as_(ada).get(f"/executions/{run.id}").text
    assert "usage limit" in ada.schedule(room, cron="0 9 * * *")["warnings"][-1]
    ada.post(f"executions/{run.id}/retry", status=200)
    assert len(answer_all(limit(hours=1))) == 1
    ada.post(f"executions/{run.id}/cancel", status=200)
    later(clock, hours=1)
    assert start() == []


def test_waiting_run_ends_with_its_wake_up(clock, ada, room):
    schedule = ada.schedule(room, cron="0 * * * *")
    clock.tick(hours=1)
    answer_all(limit(hours=1))
    ada.steer(schedule, "cancel")
    later(clock, hours=1)
    assert start() == []


def test_agent_withdraws_a_reminder_that_waits(clock, ops):
    reminder = ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    answer_all(limit(days=3))
    assert ops.steer(reminder, "cancel")["status"] == "cancelled"
    later(clock, days=3)
    assert start() == []


def test_second_click_on_retry_does_not_end_the_wait(clock, ada, room):
    ada.say(room, "@ops go")
    (failed,) = answer_all(Failed("Boom."))
    ada.say(room, "@ops again")
    answer_all(limit(days=3))
    for _ in range(2):
        ada.post(f"executions/{failed.id}/retry", status=200)
    assert start() == []
