import pytest

from tests.support.clients import answer_all, brief, finish, inside, runner_of, start
from wakeful.conversations.models import ThreadSession
from wakeful.runners.outcomes import Reply, Session, Usage
from wakeful.upkeep.retention import prune


def test_each_session_has_a_thread_and_one_run_at_a_time(clock, remind):
    remind("api", "one"), remind("api", "one", message="And again"), remind("api", "two")
    clock.tick(minutes=1)
    running = start()
    assert sorted(brief(run).session for run in running) == ["one", "two"]
    assert len({run.thread_id for run in running}) == 2


def test_thread_goes_on_in_the_session_that_its_last_run_used(clock, owner, remind, root):
    remind("api")
    clock.tick(minutes=1)
    (run,) = answer_all(Reply("Done", session=Session("fork", Usage(0.5))))
    shown = owner.get(f"executions/{run.id}")["resume_command"]
    assert shown == f"cd {root}/api && claude --resume fork"
    owner.say(run.conversation_id, "And now?", thread=run.thread_id)
    (following,) = start()
    assert (following.session, runner_of(following).session_totals) == ("fork", Usage(0.5))
    assert remind("api", "fork")["thread"] == run.thread_id


def test_reminder_that_a_run_sets_stays_in_its_session(clock, remind):
    remind("api")
    clock.tick(minutes=1)
    inside(run := start()[0]).remind(message="Once more", delay_seconds=60)
    finish(run)
    clock.tick(minutes=1)
    assert [(each.thread_id, each.session) for each in start()] == [(run.thread_id, "one")]


def test_session_is_not_resumed_in_another_folder(clock, remind, root):
    remind("api", "one", delay_seconds=600), remind("web", "one")
    clock.tick(minutes=1)
    assert [(run.directory, run.session) for run in start()] == [(str(root / "web"), None)]


@pytest.mark.parametrize("id", ["--dangerously-skip-permissions", "../x", "a b", ""])
def test_what_is_no_sessions_id_is_not_kept(clock, remind, id):
    remind("api", id)
    clock.tick(minutes=1)
    assert [run.session for run in start()] == [None]


def test_reply_wakes_the_agent_whose_session_it_is(owner, rooted, remind, session, clock):
    rooted("other", "codex")
    remind("api", delay_seconds=7200)
    timer = session("api", "two", "other")("schedule", request="in 5 minutes, look")["schedule"]
    clock.tick(minutes=5)
    owner.say(timer["conversation"], "And now?", thread=timer["thread"])
    assert [(run.agent.name, run.session) for run in answer_all()] == [("other", "two")] * 2


def test_run_without_history_leaves_the_threads_session_alone(clock, owner, session):
    made = session("api")("schedule", request="in 1 minute, look", history_limit=0)["schedule"]
    clock.tick(minutes=1)
    (run,) = answer_all(Reply("Done", session=Session("apart")))
    owner.say(made["conversation"], "And now?", thread=made["thread"])
    assert (run.session, start()[0].session) == (None, "one")


def test_pages_show_the_folder_and_the_command(clock, as_, owner, remind, root):
    (root / "<b>it's").mkdir()
    remind("<b>it's")
    clock.tick(minutes=1)
    (run,) = answer_all(Reply("Done", session=Session("one"), notes=("Denied `gh`.",)))
    thread = f"/conversations/{run.conversation_id}?thread={run.thread_id}"
    for path in (f"/executions/{run.id}", thread):
        page = as_(owner).get(path).text
        assert "claude --resume one" in page
        assert "<code>gh</code>" in page
        assert "<b>" not in page


def test_old_sessions_are_forgotten_with_their_threads(clock, remind):
    remind("api")
    clock.tick(minutes=1)
    answer_all()
    clock.skip(days=100)
    prune()
    assert not ThreadSession.objects.exclude(thread=None).exists()


def test_session_is_told_what_it_has_not_heard(clock, owner, session, remind):
    reminder = remind("api")
    session("api")("schedule", request="in 5 minutes, test", history_limit=0)
    for reply, minutes in (("Heard", 1), ("A test fails", 4)):
        clock.tick(minutes=minutes)
        answer_all(reply)
    clock.skip(minutes=1)
    owner.say(reminder["conversation"], "Fix that", thread=reminder["thread"])
    (run,) = start()
    unheard = brief(run).history_since(runner_of(run).last_turn)
    assert [said["text"].rpartition("] ")[2] for said in unheard] == ["test", "A test fails"]


def test_session_is_no_part_of_another_sessions_run(clock, remind):
    remind("api")
    clock.tick(minutes=1)
    start()
    assert [remind("api", id)["depth"] for id in ("one", "two")] == [2, 1]


def test_schedule_stays_with_its_session_under_a_new_lead(clock, owner, ops, session):
    made = session("api")("schedule", request="in 5 minutes, look")["schedule"]
    owner.patch(f"conversations/{made['conversation']}", {"lead": "ops"})
    clock.tick(minutes=5)
    assert [(run.agent.name, run.session) for run in start()] == [("coder", "one")]


def test_silent_run_with_nothing_to_report_keeps_quiet_about_its_fork(clock, owner, remind):
    reminder = remind("api", silent=True)
    clock.tick(minutes=1)
    answer_all(Reply("NO_REPLY", notes=("The session one was open elsewhere.",)))
    assert len(owner.texts(reminder["conversation"])) == 1
