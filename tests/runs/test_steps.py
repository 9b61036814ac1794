"""What a run reports as it works."""

import sys

import pytest

from tests.support.clients import Client, eventually, finish, inside, start
from wakeful.conversations.models import ExecutionStep
from wakeful.runs import steps
from wakeful.upkeep.retention import prune


@pytest.fixture
def attempt(clock, ada, room):
    ada.say(room, "Go")
    return start()[0]


def report(attempt, status=201, **step):
    return inside(attempt).post(f"executions/{attempt.id}/steps", step, status)


def test_steps_are_read_in_order_from_any_one_on(attempt, ada):
    first, second = report(attempt, title="One"), report(attempt, title="Two", detail=" a\r\n b")
    path = f"executions/{attempt.id}/steps"
    assert (ada.get(path), ada.get(f"{path}?after={first['id']}")) == ([first, second], [second])
    assert second == {
        "id": 2,
        "at": first["at"],
        "kind": "note",
        "title": "Two",
        "detail": " a\n b",
    }
    ada.get(f"{path}?after=x", 400)


def test_step_is_masked_and_steers_no_terminal(attempt):
    token = inside(attempt).key
    step = report(attempt, title=f"curl https://a:hunter2@b \x1b[2J {token}", detail=token * 500)
    assert not [
        each for each in ("hunter2", token[-20:], "\x1b") if each in step["title"] + step["detail"]
    ]


def test_steps_are_bounded_and_the_cut_is_shown(attempt, ada, monkeypatch):
    monkeypatch.setattr(steps, "MOST_STEPS", 3)
    for _ in range(6):
        report(attempt, title="x" * 300, detail="y" * 50_000)
    *kept, last = ada.get(f"executions/{attempt.id}/steps")
    assert (len(kept), last["kind"], len(kept[0]["title"])) == (3, "cut", 200)
    assert (len(kept[0]["detail"]) <= 8000, "are left out" in kept[0]["detail"]) == (True, True)


def test_run_that_has_ended_takes_no_step(attempt):
    client = inside(attempt)
    finish(attempt)
    assert client.send("POST", f"executions/{attempt.id}/steps", {"title": "x"}).status_code in (
        401,
        409,
    )
    assert not ExecutionStep.objects.exists()


def test_steps_are_pruned_and_erased_with_their_run(attempt, clock, bot):
    report(attempt, title="Old"), finish(attempt)
    clock.skip(days=400)
    bot.set("u1"), clock.tick(minutes=1)
    (claimed,) = bot.claim()
    Client(claimed["token"]).post(f"executions/{claimed['id']}/steps", {"title": "Theirs"})
    prune()
    assert [each.title for each in ExecutionStep.objects.all()] == ["Theirs"]
    bot.delete("agents/bot/conversations/u1")
    assert not ExecutionStep.objects.exists()


def test_commands_standard_error_is_shown_while_it_runs(owner, agent, dispatcher):
    program = "import sys, time; print('Halfway', file=sys.stderr, flush=True); time.sleep(60)"
    owner.say(agent("slow", f'{sys.executable} -c "{program}"').principal.home.id, "Go")
    path = f"executions/{owner.get('executions')[0]['id']}"
    assert eventually(lambda: owner.get(f"{path}/steps"))[0]["title"] == "Halfway"
    assert owner.get(path)["status"] == "running"


def test_commands_last_line_needs_no_line_end(transactional_db, owner, agent, by_hand):
    agent("terse", "sh -c 'printf Last >&2'"), owner.say("terse", "Go"), by_hand.drain()
    assert [each.title for each in ExecutionStep.objects.all()] == ["Last"]
