"""A wake-up with `after` fires when a run of its leader ends."""

import pytest

from tests.support import clients
from tests.support.clients import answer_all, finish, fire, start
from wakeful.runners.outcomes import Failed

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def build(ada, room):
    return ada.timer(room, name="Build", after_seconds=60)


def test_it_is_given_the_reply(clock, ada, room, build):
    follower = ada.schedule(room, after="build")
    assert follower["after"] == build["id"]
    clock.tick(minutes=1)
    assert ada.again(follower)["status"] == "pending"
    answer_all("@ada it is built")
    fire()
    (run,) = answer_all()
    assert (run.depth, clients.told(run)["event"]["data"]["reply"]) == (1, "@ada it is built")
    fire()
    assert (ada.again(follower)["status"], ada.outcomes(follower)) == ("fired", ["posted"])


@pytest.mark.parametrize(("outcome", "result"), [("Fine", "succeeded"), (Failed("No"), "failed")])
def test_result_chooses_who_follows(clock, ada, room, outcome, result):
    ada.schedule(room, name="build", cron="0 * * * *")
    results = ("succeeded", "failed", "any")
    followers = {each: ada.schedule(room, after="build", after_result=each) for each in results}
    clock.tick(hours=1)
    answer_all(outcome)
    fire()
    assert {each for each in results if ada.firings(followers[each])} == {result, "any"}


def test_runs_of_one_message_are_one_result(clock, ada, room):
    ada.timer(room, name="both", after_seconds=60, mentions=["lead", "ops"])
    follower = ada.schedule(room, after="both", after_result="any")
    clock.tick(minutes=1)
    first, second = start()
    finish(first, Failed("No"))
    fire()
    assert ada.firings(follower) == []
    finish(second)
    fire()
    assert [clients.told(run)["event"]["data"]["result"] for run in start()] == ["failed"]


def test_circle_and_strangers_are_refused(owner, ada, room, build):
    second = ada.timer(room, after="build")
    third = ada.timer(room, after=second["id"])
    assert "circle" in ada.edit(build, 400, after=third["id"])["detail"]
    assert "circle" in ada.timer(room, 400, name="build", after="build")["detail"]
    owner.timer("lead", 400, after=build["id"])
    ada.steer(build, "cancel")
    assert "has ended" in ada.timer(room, 400, after=build["id"])["detail"]


def test_leader_that_never_runs_is_not_waited_for_in_silence(clock, ada, room, build):
    second, timed = (
        ada.timer(room, after="build"),
        ada.timer(room, after="build", after_seconds=600),
    )
    third = ada.schedule(room, after=second["id"])
    ada.steer(build, "cancel")
    fire()
    statuses = [ada.again(each)["status"] for each in (second, third, timed)]
    assert (statuses, len(ada.notices(room))) == (["cancelled", "cancelled", "pending"], 3)
    clock.tick(minutes=10)
    assert [clients.told(run)["event"] for run in start()] == [None]


def test_failed_leader_is_told_of_and_a_retry_sets_it_off(clock, ada, room, build):
    follower = ada.timer(room, after="build")
    clock.tick(minutes=1)
    (run,) = answer_all(Failed("No"))
    fire()
    assert f"!retry {run.id}" in ada.notices(room)[-1]
    ada.post(f"executions/{run.id}/retry", status=200)
    answer_all()
    fire()
    assert ada.outcomes(follower) == ["posted"]


@pytest.mark.parametrize(
    ("words", "result", "task"),
    [
        ("failed @ops look", "failed", "@ops look"),
        ("fails look into it", "failed", "look into it"),
        ("If it fails, @ops look", "failed", "@ops look"),
        ("after_result=any @ops look", "any", "@ops look"),
        ("any news? tell me", "succeeded", "any news? tell me"),
        ("failed logins are to be listed", "succeeded", "failed logins are to be listed"),
    ],
)
def test_chat_says_which_result_is_followed(ada, room, words, result, task):
    ada.schedule(room, "daily at 9 @ops build", name="build")
    ada.command(room, f"!after build {words}")
    (follower,) = (each for each in ada.get("schedules") if each["after"])
    assert (follower["after_result"], follower["text"]) == (result, task)
