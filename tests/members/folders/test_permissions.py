"""A coding agent's requests for permission, in a person's checkout or in a worktree."""

from pathlib import Path

import pytest

from wakeful.conversations.models import Execution
from wakeful.runs import worktrees

APPEND = "may I `echo x >> log`"


def steps_of(desk, run):
    return desk.owner.get(f"executions/{run['id']}/steps")


def test_call_is_made_once_where_it_was_shown_and_its_diff_is_a_step(desk):
    run = desk.run(desk.add(APPEND))
    question, log = run["question"], desk.repository.path / "log"
    assert (question["tool"], question["input"]) == ("Bash", {"command": "echo x >> log"})
    assert (str(desk.repository.path) in question["text"], log.exists()) == (True, False)

    done = desk.allow(run)
    assert (done["status"], done["was_denied"], log.read_text()) == ("succeeded", False, "x\n")
    assert done["session"] == run["session"]
    steps = steps_of(desk, run)
    assert [each["kind"] for each in steps] == ["question", "answer", "command", "diff"]
    assert steps[-1]["detail"].endswith("b/log\nnew file\n+x")
    (entry,) = desk.owner.get("audit?kind=run")
    assert (entry["action"], entry["actor"]) == ("allowed once", "owner")
    assert "echo x >> log" in entry["fields"]["call"]["to"]


def test_once_allows_neither_a_second_time_nor_the_next_run(desk):
    job = desk.add(f"{APPEND} {APPEND}")
    again = desk.allow(run := desk.run(job))
    assert again["question"]["id"] != run["question"]["id"]
    assert desk.allow(again, "no")["reply"] == "Not allowed"
    assert (desk.repository.path / "log").read_text() == "x\n"
    assert desk.run(job)["question"]


def test_always_allows_that_call_in_that_job_alone(desk):
    job = desk.add(APPEND, worktree="always")
    desk.allow(desk.run(job), "always")
    second = desk.run(job)
    assert Path(second["directory"], "log").read_text() == "x\nx\n"
    assert desk.run(desk.add(APPEND))["question"]
    desk.owner.edit(job, text="may I `echo x >> log; rm README`")
    assert desk.run(job)["question"]


def test_always_is_not_kept_for_a_task_that_a_member_has_rewritten_meanwhile(desk, ada):
    run = desk.run(job := desk.add(APPEND))
    desk.owner.post(f"conversations/{run['conversation']}/members", {"name": "ada"})
    ada.edit(job, text=f"Mine now. {APPEND}")
    assert desk.allow(run, "always")["status"] == "succeeded"
    assert desk.owner.again(job)["allow"] is None


def test_reader_that_asks_to_write_beside_newer_work_asks_in_a_worktree(desk):
    job = desk.add(APPEND)
    desk.repository.write("draft", "mine")
    before, run = desk.repository.snapshot(), desk.run(job)
    assert run["changes"]["worktree"] in run["question"]["text"]
    assert (worktrees.tidy(), len(desk.owner.notices(run["conversation"]))) == (0, 2)
    done = desk.allow(run)
    assert done["changes"]["worktree"] == run["changes"]["worktree"]
    assert (desk.repository.snapshot(), done["changes"]["files"][0]["path"]) == (before, "log")


def test_worktree_of_a_run_that_is_cancelled_while_it_asks_is_tidied_away(desk):
    run = desk.run(desk.add(APPEND, worktree="always"))
    desk.owner.post(f"executions/{run['id']}/cancel", None, 200)
    assert (worktrees.tidy(), desk.repository.own_branches()) == (1, [])


def test_person_is_told_of_a_changed_checkout_before_anything_is_written_there(desk):
    run = desk.run(desk.add(APPEND))
    desk.repository.git("switch", "-c", "other")
    warned = desk.allow(run)
    assert "has changed since it asked. It is on `other`" in warned["question"]["text"]
    assert not (desk.repository.path / "log").exists()
    desk.repository.write("draft", "still at work")
    assert desk.allow(warned)["status"] == "succeeded"
    assert (desk.repository.path / "log").read_text() == "x\n"


@pytest.mark.parametrize("is_warned", [False, True])
def test_refused_run_finishes_in_a_worktree_if_the_checkout_has_changed(desk, is_warned):
    run = desk.run(desk.add(f"`echo x >> early` {APPEND}", allow=["Edit"]))
    desk.repository.write("draft", "mine")
    before = desk.repository.snapshot()
    done = desk.allow(desk.allow(run) if is_warned else run, "no")
    assert (desk.repository.snapshot(), bool(done["changes"]["worktree"])) == (before, True)
    assert "`early`" in done["notes"][0]


def test_other_jobs_neither_wait_nor_touch_the_files_of_a_run_that_asks(desk):
    other = desk.add("`echo other > log`", allow=["Edit"])
    run = desk.run(desk.add(APPEND))
    theirs = desk.run(other)
    assert (theirs["status"], bool(theirs["changes"]["worktree"])) == ("succeeded", True)
    assert desk.allow(run)["changes"]["worktree"] is None
    assert (desk.repository.path / "log").read_text() == "x\n"


def test_run_goes_on_in_its_own_session_and_the_next_hears_the_persons_later_words(desk, remind):
    desk.speaks_in("one", "First")
    (desk.records / "one.open").touch()
    reminders = [remind("api", message=task) for task in (APPEND, "Later")]
    run = desk.run(reminders[0])
    desk.speaks_in("one", "Meanwhile")
    assert desk.allow(run)["session"] == run["session"] != "one"
    assert "Meanwhile" in desk.seen_by(desk.run(reminders[1]))["earlier"]


def test_call_is_shown_with_nothing_hidden_and_a_long_one_gets_a_link(desk):
    run = desk.run(desk.add(f"may I `echo \u202e{'x' * 2000}`"))
    assert run["question"]["detail"] == f"echo \\u202e{'x' * 2000}"
    notice = desk.owner.notices(run["conversation"])[-1]
    assert (notice.endswith(f"/executions/{run['id']}"), "!approve" in notice) == (True, False)
    assert "which call you have read" in desk.owner.command(
        run["conversation"], f"!approve {run['id']}"
    )


def test_permission_that_nobody_gives_never_looks_like_plain_success(desk, settings):
    run = desk.run(desk.add(APPEND))
    desk.clock.skip(seconds=settings.WAKEFUL_APPROVAL_SECONDS)
    done = desk.finish()
    assert (done["id"], done["reply"], done["was_denied"]) == (run["id"], "Not allowed", True)
    assert "Nobody answered in time" in done["notes"][0]


def asking_in_words(desk, job):
    """Have a run stop in the checkout as it would at `ask_person`."""
    run = desk.run(job)
    row = Execution.objects.get(pk=run["id"])
    row.questions[-1].update(tool=None, input=None, digest="", text="Which?"), row.save()
    return run


def answer(desk, person, run):
    run = person.get(path := f"executions/{run['id']}")
    person.post(f"{path}/answer", {"question": run["question"]["id"], "text": "Force it"}, 200)
    return desk.finish()


@pytest.mark.parametrize("is_answered", [True, False])
def test_run_with_no_other_place_writes_in_no_changed_checkout_unheard(desk, is_answered):
    run = asking_in_words(desk, desk.add(APPEND, worktree="never", allow=["Edit"]))
    desk.repository.git("switch", "-c", "other")
    if is_answered:
        assert "It is on `other`" in answer(desk, desk.owner, run)["question"]["text"]
    else:
        desk.clock.skip(days=1)
        assert "Your checkout has changed" in desk.finish()["error"]


def test_members_answer_keeps_the_jobs_permissions_from_its_later_runs_too(desk, ada):
    job = desk.add(APPEND, allow=["Bash(git push:*)"])
    desk.owner.post(f"conversations/{job['conversation']}/members", {"name": "ada"})
    resumed = answer(desk, ada, asking_in_words(desk, job))
    desk.allow(resumed, "no")
    for run in (resumed, desk.run(job)):
        assert "Bash(git push:*)" not in desk.seen_by(run)["arguments"]
