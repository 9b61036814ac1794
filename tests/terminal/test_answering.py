from pathlib import Path

import pytest

from tests.support.clients import finish, inside, start, told
from wakeful.runners.outcomes import Asked, Reply
from wakeful.runners.questions import Question

PUSH = Question.about("Bash", {"command": "git push\nrm x"}, Path("/code"), "To ship", True)


@pytest.fixture
def attempt(shell, clock, owner, room):
    owner.schedule(room, cron="*/10 * * * *", name="ship")
    clock.tick(minutes=10)
    return start()[0]


@pytest.mark.parametrize(
    ("typed", "heard"),
    [(["approve"], "Allowed."), (["approve", "--always"], "Allowed."), (["deny"], "Refused.")],
)
def test_call_is_shown_whole_and_decided_by_the_name_of_its_job(
    shell, attempt, owner, typed, heard
):
    finish(attempt, Asked(PUSH))
    for printed in (shell("status", status=1).out, shell("show", attempt.id).out):
        assert "    git push\n    rm x\n" in printed
        assert f"wakeful approve {attempt.id}" in printed
    assert "not the question" in shell("approve", "ship", "--seen", "qst_0", status=1).err
    shell(*typed, "ship")
    assert told(*start())["answer"]["text"].startswith(heard)
    assert bool(owner.get("schedules")[0]["allow"]) == ("--always" in typed)
    assert "waits on no question" in shell(*typed, attempt.id, status=1).err


def test_question_is_answered_in_words(shell, attempt):
    finish(attempt, Asked(Question("Which?")))
    assert "Answer it with text" in shell("approve", attempt.id, status=1).err
    shell("answer", attempt.id, "the", "red", "one")
    assert told(*start())["answer"]["text"] == "the red one"


@pytest.mark.parametrize("of_the_run", [False, True])
def test_logs_follow_steps_as_they_come(shell, attempt, of_the_run):
    def report(title):
        inside(attempt).post(f"executions/{attempt.id}/steps", {"title": title})

    def interrupt():
        raise KeyboardInterrupt

    moves = [
        lambda: report("One"),
        lambda: report("Two"),
        lambda: finish(attempt, "Over"),
        interrupt,
    ]
    shell.meanwhile = lambda: moves.pop(0)()
    printed = shell(
        "logs", "-f", attempt.id if of_the_run else "ship", status=int(not of_the_run)
    ).out
    assert [each for each in printed.split() if each in ("One", "Two", "Over")] == [
        "One",
        "Two",
        "Over",
    ]


def test_denied_run_is_no_plain_success(shell, attempt):
    finish(attempt, Reply("Tried", was_denied=True, notes=("It was denied `git push`.",)))
    assert "was denied  ops" in shell("logs").out
    assert "These runs were denied something" in shell("status", status=1).out
