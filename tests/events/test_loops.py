"""A loop repeats until its agent says that it is done, or until it reaches its limit."""

import json

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, brief, finish, fire, inside, path_of, start
from wakeful.runners.answers import read_answer
from wakeful.runners.outcomes import Failed, Reply
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def loop(ada, room):
    return ada.schedule(room, "every 10 minutes @ops check until CI is green")


@pytest.mark.parametrize(
    ("reply", "posted"),
    [
        ("Green.\r\n\r\nDONE", "Green."),
        ("Green.\n**DONE.**", "Green."),
        ("Green.\n```\nDONE\n```", "Green."),
        (read_answer(b'{"reply": "Green.", "done": "true"}', "", True), "Green."),
        ("Done.", None),
        ("NOT DONE", None),
        ("DONE\nwith the first of three", None),
    ],
)
def test_agent_says_that_it_is_done(clock, ada, room, loop, reply, posted):
    clock.tick(minutes=10)
    answer_all("Red.")
    clock.tick(minutes=10)
    (run,) = answer_all(reply)
    assert (brief(run).previous_reply, "DONE" in brief(run).guidance()) == ("Red.", True)
    assert ada.again(loop)["status"] == ("fired" if posted else "pending")
    if posted:
        assert [ada.texts(room)[-2], "is done, after 2 runs" in ada.texts(room)[-1]] == [
            posted,
            True,
        ]


def test_those_answers_mean_nothing_elsewhere(clock, ada, room):
    schedule = ada.schedule(room, cron="*/10 * * * *")
    clock.tick(minutes=10)
    (run,) = start()
    assert not inside(run).tool("steer_wakeup", wakeup_id=schedule["id"], action="done")["success"]
    finish(run, Reply("DONE", done=True, again_in_seconds=9000))
    assert (ada.again(schedule)["fire_at"], ada.texts(room)[-1]) == ("2027-01-13T10:20:00Z", "DONE")


def test_agent_may_end_or_put_off_its_loop_and_no_more(manual, clock, ada, loop):
    clock.tick(minutes=10)
    agent = inside(*start())
    for verb in ("cancel", "pause", "run"):
        agent.steer(loop, verb, 403)
    agent.patch(path_of(loop), {"max_runs": 999}, 403)
    assert agent.steer(loop, "postpone", seconds=60)["fire_at"] == "2027-01-13T10:21:00Z"
    assert agent.tool("steer_wakeup", wakeup_id=loop["id"], action="done")["success"]
    assert ada.again(loop)["reason"] == "Marked done by ops."


@pytest.mark.parametrize(("seconds", "due"), [(3600, "11:10"), (120, "10:12"), (1, "10:11")])
def test_agent_sets_the_next_run(clock, ada, loop, seconds, due):
    clock.tick(minutes=10)
    (run,) = start()
    body = {"reply": "Red.", "again_in_seconds": str(seconds)}
    inside(run).post(f"executions/{run.id}/complete", body, 200)
    assert ada.again(loop)["fire_at"][11:16] == due


@pytest.mark.parametrize(
    ("last", "said"), [("Red.", "without being marked done"), ("DONE", "is done")]
)
def test_bound_is_told_once_the_last_run_has_ended(clock, ada, room, loop, last, said):
    assert loop["max_runs"] == 100
    ada.edit(loop, max_runs=2)
    for reply in ("Red.", last):
        clock.tick(minutes=10)
        assert ada.notices(room) == []
        answer_all(reply)
    clock.tick(hours=1)
    assert ([said in each for each in ada.notices(room)], start()) == ([True], [])


def test_back_to_back_starts_each_run_when_the_last_ends(clock, ada, room):
    loop, previous = ada.schedule(room, back_to_back=True), []
    for n in range(10):
        clock.tick(seconds=1)
        (run,) = start()
        previous.append(brief(run).previous_reply)
        clock.tick(minutes=n)
        assert len(ada.firings(loop)) == n + 1
        finish(run, Failed("No") if n == 5 else f"Part {n}")
    fire()
    assert previous[:3] == [None, "Part 0", "Part 1"]
    assert (ada.again(loop)["status"], start()) == ("fired", [])
    assert "has ended, after 10 runs" in ada.notices(room)[-1]


def test_back_to_back_goes_on_after_a_pause_or_downtime(clock, ada, room):
    loop = ada.schedule(room, back_to_back=True)
    fire()
    ada.steer(loop, "pause")
    clock.tick(hours=1)
    assert start() == []
    ada.steer(loop, "resume")
    clock.tick(days=3)
    assert len(answer_all("DONE")) == 1
    assert ada.again(loop)["status"] == "fired"


def test_reminder_repeats_its_delay_until_it_is_done(clock, lead):
    reminder = lead.remind(delay_seconds=600, until_done=True)
    clock.tick(minutes=10)
    (run,) = start()
    clock.tick(minutes=4)
    finish(run, "Red.")
    assert lead.again(reminder)["next"] == ["2027-01-13T10:24:00Z"]
    clock.tick(minutes=10)
    answer_all("DONE")
    assert lead.again(reminder)["status"] == "fired"


@pytest.mark.parametrize(
    ("request_", "is_a_loop"),
    [
        ("every 10 minutes until CI is green", True),
        ("@ops check CI every 10 minutes until it passes", True),
        ("until the deploy finishes, every 5 min look at it", True),
        ("every day at 9am check the PR till it is merged", True),
        ("every day at 9pm keep the lights on until the guard leaves", False),
        ("every hour until Friday check CI", False),
        ("every hour check CI until further notice", False),
        ("in an hour wait until CI is green", False),
        ("at 5pm send the report and nag me every 10 minutes until it's done", False),
    ],
)
def test_plain_words(ada, request_, is_a_loop):
    read = ada.post("preview", {"request": request_}, 200)
    assert read["options"].get("until_done", False) == is_a_loop, json.dumps(read)
    assert "til" in read["text"] or not is_a_loop


@pytest.mark.parametrize("rule", [{"cron": "*/10 * * * *"}, {"every_seconds": 600}])
def test_skip_outranks_the_agents_wish_to_go_on_sooner(clock, ada, room, rule):
    loop = ada.schedule(room, until_done=True, **rule)
    clock.tick(minutes=10)
    (run,) = start()
    ada.steer(loop, "skip")
    finish(run, Reply("", again_in_seconds=1))
    for _ in range(30):
        clock.tick(minutes=1), answer_all()
    assert ada.outcomes(loop) == ["posted", "skipped", "posted", "posted"]
    assert ada.steer(loop, "cancel")["status"] == "cancelled"


def test_wakeup_at_a_time_that_it_has_had_is_told_of_and_can_be_cancelled(clock, ada, room):
    first, second = (ada.schedule(room, cron="0 * * * *") for _ in range(2))
    clock.tick(hours=1), answer_all()
    Wakeup.objects.update(rule_at=timezone.now(), look_at=timezone.now())
    assert ada.steer(first, "cancel")["status"] == "cancelled"
    for _ in range(5):
        clock.tick(minutes=1)
    assert any(second["id"] in each and "has failed" in each for each in ada.notices(room))
