"""A run asks a person, waits as a row, and goes on with the answer."""

import pytest
from asgiref.sync import async_to_sync

from tests.support import models
from tests.support.clients import Client, eventually, finish, inside, start, together, told
from tests.support.webhooks import Answer
from wakeful.conversations.models import Execution
from wakeful.notifications.models import Channel, Notification
from wakeful.runners.outcomes import Asked, Failed, Reply
from wakeful.runners.questions import Question
from wakeful.runs.calls import accept
from wakeful.runs.state import MOST_QUESTIONS

ASKING = {"ask": "Which one?", "options": ["Red", "Blue"]}


def ask(attempt, person):
    finish(attempt, Asked(Question("Which one?", ["Red", "Blue"])))
    return person.get(f"executions/{attempt.id}")


def answer(client, run, status=200, **fields):
    fields = {"question": run["question"]["id"]} | (fields or {"text": "Red"})
    return client.post(f"executions/{run['id']}/answer", fields, status)


@pytest.fixture
def job(clock, ada, room):
    made = ada.schedule(room, cron="*/10 * * * *", overlap="allow", timeout_seconds=300)
    clock.tick(minutes=10)
    return made


@pytest.fixture
def run(job, ada):
    return ask(*start(), ada)


def test_webhook_asks_and_is_called_again_with_the_answer(
    clock, owner, ada, room, receiver, by_hand
):
    owner.patch("agents/ops", {"webhook_url": receiver.url, "max_attempts": 1, "capacity": 1})
    receiver.answers = [Answer(200, ASKING), Answer()]
    ada.say(room, "@ops paint it"), by_hand.drain()
    (run,) = ada.get("executions?waiting_for=person")
    assert (run["status"], run["question"]["options"]) == ("queued", ["Red", "Blue"])
    assert "ops asks: Which one?" in ada.notices(room)[-1]
    ada.say(room, "@ops something else"), by_hand.drain()
    clock.skip(hours=6), by_hand.drain()

    assert answer(ada, run, text=" blue")["question"] is None
    by_hand.drain()
    first, other, resumed = (each.json for each in receiver.calls)
    assert (first["answer"], other["answer"], resumed["id"]) == (None, None, run["id"])
    assert resumed["answer"] == {"question": "Which one?", "text": "Blue", "by": "ada"}
    assert ada.get(f"executions/{run['id']}")["reply"] == "Done"


def test_model_asks_by_its_tool_and_is_told_what_it_did(
    transactional_db, ada, agent, alias, receiver, dispatcher, owner
):
    home = agent("brain", model="default").principal.home.id
    receiver.answers = [models.calls("ask_person", {"question": "Which?"}), models.says("Painted")]
    owner.say(home, "Paint it")
    (run,) = eventually(lambda: owner.get("executions?waiting_for=person"))
    answer(owner, run)
    eventually(lambda: "Painted" in owner.texts(home))
    heard = str(receiver.calls[-1].json["messages"])
    assert ("tool: ask_person" in heard, '"text": "Red"' in heard, len(receiver.calls)) == (
        True,
        True,
        2,
    )


def test_backend_answers_for_its_user_and_nobody_else_does(clock, bot, agent):
    bot.set("u1"), clock.tick(minutes=1)
    (claimed,) = bot.claim()
    run = bot.finish(claimed, **ASKING)
    assert bot.claim() == []
    answer(bot.user("u1"), run, 403), answer(agent("other"), run, 404)
    answer(bot, run)
    assert bot.claim()[0]["answer"] == {"question": "Which one?", "text": "Red", "by": "u1"}


def test_first_answer_counts(run, ada, owner):
    answer(ada, run, 409, question="qst_0", text="Red")
    answer(ada, run, 400, allow="no")
    answer(ada, run)
    assert "ada has answered" in answer(owner, run, 409, text="Blue")["detail"]
    assert told(*start())["answer"]["text"] == "Red"


def test_of_two_answers_at_once_one_counts(transactional_db, run, ada, owner):
    body, path = (
        {"question": run["question"]["id"], "text": "Red"},
        f"executions/{run['id']}/answer",
    )
    sent = together([lambda who=who: who.send("POST", path, body) for who in (ada, owner)])
    assert sorted(each.status_code for each in sent) == [200, 409]
    assert [each["kind"] for each in ada.get(f"executions/{run['id']}/steps")].count("answer") == 1


def test_time_out_stands_still_while_it_waits(clock, job, ada):
    (attempt,) = start()
    clock.skip(seconds=100)
    run = ask(attempt, ada)
    clock.skip(hours=5), answer(ada, run)
    assert told(*start())["timeout_seconds"] == 200


def test_unanswered_run_is_resumed_to_finish_and_may_ask_no_more(clock, run, ada, settings):
    clock.skip(seconds=settings.WAKEFUL_APPROVAL_SECONDS)
    assert "run out" in answer(ada, run, 409)["detail"]
    (attempt,) = start()
    assert told(attempt)["answer"] == {"question": "Which one?", "text": None, "by": None}
    assert "may ask no other" in inside(attempt).tool("ask_person", question="And?")["detail"]
    assert ask(attempt, ada)["status"] == "failed"


def test_run_cannot_ask_without_bound(run, ada):
    for _ in range(MOST_QUESTIONS):
        answer(ada, run)
        run = ask(*start(), ada)
    assert (run["status"], f"may ask {MOST_QUESTIONS} times" in run["error"]) == ("failed", True)


def test_repeating_job_does_not_pile_up_behind_its_question(clock, job, run, ada):
    clock.tick(minutes=10), clock.tick(minutes=10)
    assert ada.outcomes(job) == ["posted", "skipped", "skipped"]
    assert "waiting for an answer" in ada.firings(job)[-1]["reason"]


def test_question_holds_back_its_agent_whatever_was_posted_since(clock, ada, room):
    job = ada.schedule(room, text="@ops @lead check", cron="*/10 * * * *")
    for _ in range(4):
        clock.tick(minutes=10)
        for each in start():
            finish(each, Asked(Question("Which?")) if each.agent.name == "ops" else "Done")
    woken = [run["agent"] for run in ada.get("executions")]
    assert (ada.outcomes(job), woken.count("ops")) == (["posted"] * 4, 1)


def test_events_beyond_the_runs_that_may_wait_are_held_and_not_lost(clock, ada, room, settings):
    settings.WAKEFUL_MAX_QUEUED_RUNS, job = 2, ada.schedule(room, on_event="ci")
    for _ in range(4):
        ada.emit(room), clock.tick(minutes=2)
        for each in start():
            run = ask(each, ada)
    assert ada.outcomes(job) == ["posted"] * 2
    answer(ada, run), finish(*start()), clock.tick(minutes=2)
    assert [(f["outcome"], f["count"]) for f in ada.firings(job)][-1] == ("posted", 2)


def test_run_that_asks_outlasts_a_pause_of_its_wakeup(job, run, ada):
    assert run["id"] in ada.steer(job, "pause")["warnings"][-1]
    answer(ada, run)
    assert start() == []
    ada.steer(job, "resume")
    assert told(*start())["answer"]["text"] == "Red"


def test_run_that_is_under_way_may_still_ask_after_its_wakeup_is_cancelled(job, ada):
    (attempt,) = start()
    ada.steer(job, "cancel")
    answer(ada, ask(attempt, ada)), finish(*start(), "Rolled back")
    assert ada.get(f"executions/{attempt.id}")["reply"] == "Rolled back"


def test_check_that_was_kept_from_looking_clears_no_finding(clock, ada, room, settings, tmp_path):
    settings.WAKEFUL_HOME = tmp_path
    Channel.objects.create(conversation_id=room, url="json://127.0.0.1:9/")
    ada.schedule(room, cron="0 * * * *", silent=True)
    clock.tick(hours=1), finish(*start(), "Disk is full")
    clock.tick(hours=1), ask(*start(), ada)
    clock.skip(days=1), finish(*start(), "")
    assert {*Notification.objects.values_list("severity", flat=True)} == {"warning"}


@pytest.mark.parametrize("by_tool", [False, True])
def test_question_goes_through_the_response_hook(job, ada, room, settings, by_tool):
    settings.WAKEFUL_HOOK_RESPONSE = ["echo", '{"text": "Clean"}']
    (attempt,) = start()
    if by_tool:
        inside(attempt).tool("ask_person", question="Secret")
    outcome = Reply("Secret") if by_tool else Asked(Question("Secret"))
    finish(attempt, async_to_sync(accept)(attempt, outcome, {}))
    assert ("asks: Clean" in ada.notices(room)[-1], "Secret" in str(ada.texts(room))) == (
        True,
        False,
    )


@pytest.mark.parametrize("way", ["run", "wake-up", "agent", "stop"])
def test_question_ends_with_its_run(job, run, owner, room, way):
    {
        "run": lambda: owner.post(f"executions/{run['id']}/cancel", None, 200),
        "wake-up": lambda: owner.steer(job, "cancel"),
        "agent": lambda: owner.delete("agents/ops"),
        "stop": lambda: owner.say(room, "/stop"),
    }[way]()
    assert "It is cancelled" in answer(owner, run, 409)["detail"]
    assert (start(), owner.get("executions?waiting_for=person")) == ([], [])


def test_edit_leaves_the_question_and_the_runs_own_task(job, run, ada):
    ada.edit(job, text="@ops something new", retries=2)
    answer(ada, run)
    assert told(*start())["text"].endswith("check")


def test_answer_in_a_general_pause_is_kept_until_it_ends(run, ada, room):
    ada.post("pause", {"conversation": room}, 200)
    assert (answer(ada, run)["waiting_for"], start()) == ("paused", [])
    ada.post("resume", {"conversation": room}, 200)
    assert told(*start())["answer"]["text"] == "Red"


def test_tool_asks_only_if_the_turn_then_ends(job, ada):
    (attempt,) = start()
    assert inside(attempt).tool("ask_person", question="Which?", options="Red, Blue")["success"]
    assert ada.get("executions")[0]["question"] is None
    finish(attempt, Failed("It broke."))
    assert Execution.objects.get().questions is None


def test_silent_run_shows_its_question_and_none_of_its_steps(clock, ada, room):
    ada.schedule(room, cron="*/10 * * * *", silent=True), clock.tick(minutes=10)
    (attempt,) = start()
    inside(attempt).post(f"executions/{attempt.id}/steps", {"title": "Looked"})
    ask(attempt, ada)
    assert ("Which one?" in ada.texts(room)[-1], "Looked" in str(ada.texts(room))) == (True, False)


@pytest.mark.parametrize("typed", ["!answer {id} red", "!Answer `{ID}`:  RED", "!answer red"])
def test_chat_command_answers(run, ada, room, typed):
    typed = typed.format(id=run["id"], ID=run["id"].upper())
    assert ada.command(room, typed) == "ada answered: Red"
    assert "Nothing was changed" in ada.command(room, typed)


@pytest.mark.parametrize(
    "body",
    [
        {"ask": 7},
        {"ask": "x" * 4001},
        {"ask": "a", "options": [[]]},
        {"ask": "a", "options": [*range(11)]},
    ],
)
def test_malformed_question_is_refused_and_can_be_put_right(clock, bot, body):
    bot.set("u1"), clock.tick(minutes=1)
    (claimed,) = bot.claim()
    bot.finish(claimed, 400, **body)
    Client(claimed["token"]).post(f"executions/{claimed['id']}/complete", ASKING, 200)
