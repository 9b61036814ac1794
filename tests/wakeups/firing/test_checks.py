import pytest

from tests.support.clients import answer_all, ask_gates
from tests.support.webhooks import Answer
from wakeful.wakeups.operations.checks import add_check

pytestmark = [pytest.mark.usefixtures("clock"), pytest.mark.django_db(transaction=True)]


def hours(clock, count):
    for _ in range(count):
        clock.tick(hours=1)
        ask_gates()
        answer_all()


def test_agent_is_woken_only_if_it_passes_and_gets_the_output(clock, ada, room, tmp_path):
    log = tmp_path / "log"
    log.write_text("fine")
    add_check({"name": "errors", "command": f"grep ERROR {log}"}, on_host=True)
    timer = ada.timer(room, cron="0 * * * *", check="Errors")
    hours(clock, 1)
    log.write_text("ERROR @ops disk")
    hours(clock, 1)
    assert ada.outcomes(timer) == ["skipped", "posted"]
    message = ada.messages(room)[0]
    assert message["text"].endswith("Output of the check errors:\nERROR @ops disk")
    assert message["mentions"] == []


def test_change_wakes_and_a_broken_check_is_loud_once(clock, owner, ada, room, receiver):
    owner.post("checks", {"name": "page", "url": receiver.url, "wake_on": "change"})
    one, other, huge = Answer(200, b"1"), Answer(200, b"2"), Answer(200, b"x" * 2_000_000)
    receiver.answers = [one, one, Answer(503), huge, one, other]
    schedule = ada.schedule(room, cron="0 * * * *", check="page")
    hours(clock, 6)
    assert ada.outcomes(schedule) == ["posted", "skipped", "failed", "failed", "skipped", "posted"]
    broken, recovered = ada.notices(room)
    assert "check page is broken: it answered 503" in broken
    assert "recovered, after 2 failures" in recovered
    owner.delete("checks/page", 409)


def test_crash_is_not_taken_for_a_no(clock, ada, room):
    add_check({"name": "crash", "command": "python3 -c 1/0"}, on_host=True)
    timer = ada.timer(room, after_seconds=3600, check="crash")
    hours(clock, 1)
    assert ada.again(timer)["status"] == "failed"
    assert "ZeroDivisionError" in ada.notices(room)[0]


def test_only_the_host_defines_a_command(owner, wakeful):
    owner.post("checks", {"name": "x", "command": "true"}, 400)
    wakeful("precheck", "add", "x", "--command", "true")
    assert "true" in wakeful("precheck", "list")


def test_check_that_an_undone_edit_would_bring_back_stays(owner, agent, receiver):
    bot = agent("bot", builtin_tools=["scheduler"], permission_mode="manual")
    for name in ("old", "new"):
        owner.post("checks", {"name": name, "url": receiver.url})
    schedule = owner.schedule("bot", "daily at 9 report", check="old")
    bot.patch(f"schedules/{schedule['id']}", {"check": "new"})
    owner.delete("checks/old", 409)
    assert owner.steer(schedule, "deny")["check"] == "old"


def test_change_counts_as_seen_only_once_it_is_posted(clock, ada, room, receiver, settings):
    add_check({"name": "page", "command": "echo same", "wake_on": "change"}, on_host=True)
    settings.WAKEFUL_HOOK_FIRED = [receiver.url]
    receiver.answers = [Answer(500), Answer(200, {"suppress": True}), Answer(204, b"")]
    schedule = ada.schedule(room, cron="0 * * * *", check="page")
    hours(clock, 4)
    assert ada.outcomes(schedule) == ["failed", "skipped", "posted", "skipped"]
