"""Where a run works in a repository, and how its changes are reported."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.clients import ask_gates, eventually, fire
from tests.support.repositories import Repository
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation, Worktree
from wakeful.members.folders import open_folder
from wakeful.runs import worktrees
from wakeful.wakeups.models import Precheck, Wakeup

COMMIT = "`echo two >> src/app.py; git add -A; git commit -qm Fix`"
WRITES = {"allow": ["Edit"]}
WAIT = "`touch began; while [ ! -e {0} ]; do sleep 0.05; done; rm began`"


def repository_in(prompt):
    return json.loads(prompt.partition("## Repository")[2].splitlines()[1])


def test_writer_gets_a_branch_from_where_it_was_set_and_the_checkout_is_untouched(desk, as_):
    repository = desk.repository
    repository.git("switch", "-c", "pr-42")
    job = desk.add(COMMIT, name="lint", **WRITES)
    repository.commit("Later on the PR")
    repository.git("switch", "main")
    repository.write("<b>draft", "mine"), repository.write("src/app.py", "half done")
    repository.git("add", "src")
    before = repository.snapshot()

    run = desk.run(job)
    (branch,) = repository.own_branches()
    assert repository.snapshot() == before
    assert repository.subjects(branch) == ["Fix", "Later on the PR", "Begin"]
    assert run["changes"] == {
        "branch": branch,
        "worktree": run["directory"],
        "commits": [{"id": repository.git("rev-parse", branch), "subject": "Fix"}],
        "files": [{"path": "src/app.py", "added": 1, "removed": 0}],
    }
    told = repository_in(desk.seen_by(run)["prompt"])
    assert told["checkout"]["uncommitted_files"] == ["src/app.py", "<b>draft"]
    assert [each["subject"] for each in told["since_then"]["commits"]] == ["Later on the PR"]
    notice = desk.owner.notices(run["conversation"])[-1]
    assert all(f"`{word}`" in notice for word in (branch, "Fix", "src/app.py", "main"))
    assert branch in as_(desk.owner).get(f"/executions/{run['id']}").text


def start_a_rebase(repository):
    repository.commit("Second")
    repository.git("rebase", "--exec", "false", "HEAD~1", check=False)


@pytest.mark.parametrize(
    ("then", "why"),
    [
        (lambda repository: repository.write("notes", "newer"), "newer work"),
        (lambda repository: repository.write("new", ""), "newer work"),
        (lambda repository: (repository.path / "src/app.py").unlink(), "newer work"),
        (lambda repository: repository.git("switch", "--detach"), "detached head"),
        (start_a_rebase, "rebase was under way"),
    ],
)
def test_writer_keeps_out_of_a_checkout_that_is_in_use(desk, then, why):
    desk.repository.write("notes", "old")
    job = desk.add(COMMIT, **WRITES)
    then(desk.repository)
    before, run = desk.repository.snapshot(), desk.run(job)
    assert (desk.repository.snapshot(), len(run["changes"]["commits"])) == (before, 1)
    assert why in desk.owner.notices(run["conversation"])[-1]


def test_what_appears_in_the_checkout_during_a_run_counts_as_newer_work_but_not_for_a_reply(desk):
    desk.repository.write("notes", "old")
    job = desk.add("`echo a >> made`", **WRITES)
    first = desk.run(job)
    for lines, run in enumerate([first, desk.say("`echo b >> made`", first)], 1):
        assert (run["changes"]["worktree"], run["changes"]["branch"]) == (None, "main")
        assert run["changes"]["files"] == [{"path": "made", "added": lines, "removed": 0}]
    assert desk.run(job)["changes"]["worktree"]


def test_work_in_a_submodule_keeps_a_writer_out(desk, tmp_path):
    library = Repository(tmp_path / "library")
    desk.repository.git("-c", "protocol.file.allow=always", "submodule", "add", library.path)
    desk.repository.commit("Add it"), desk.repository.write("library/src/app.py", "old")
    job = desk.add(COMMIT, **WRITES)
    desk.repository.write("library/src/app.py", "newer")
    assert desk.run(job)["changes"]["worktree"]


def test_changes_have_what_a_run_took_away_and_not_what_was_done_between_attempts(desk):
    desk.repository.write("notes", "old")
    job = desk.add("`rm -f notes; test -e mine || kill $PPID`", **WRITES)
    failed = desk.run(job)
    desk.repository.write("mine", ""), desk.repository.commit("My own")
    desk.owner.post(f"executions/{failed['id']}/retry", None, 200)
    changes = desk.finish()["changes"]
    assert (changes["commits"], [each["path"] for each in changes["files"]]) == ([], ["notes"])


def test_reply_before_a_jobs_first_run_works_where_the_job_would(desk):
    desk.repository.git("switch", "-c", "pr-42"), desk.repository.commit("On the PR")
    job = desk.add("Fix", worktree="always", **WRITES)
    desk.repository.git("switch", "main")
    branch = desk.say(COMMIT, job)["changes"]["branch"]
    assert desk.repository.subjects(branch) == ["Fix", "On the PR", "Begin"]


def test_each_reminder_of_a_session_works_from_the_branch_that_it_was_last_set_on(desk, remind):
    desk.speaks_in("one", "Hello")
    for branch in ("pr-42", "pr-43"):
        desk.repository.git("switch", "-c", branch, "main"), desk.repository.commit(branch)
        remind("api", name="again", message="Look")
        reminder = remind("api", message=COMMIT, worktree="always")
        assert desk.repository.subjects(desk.run(reminder)["changes"]["branch"])[1] == branch
    assert desk.owner.get("wakeups?name=again")[0]["branch"] == "pr-43"


def test_worktree_with_only_ignored_files_keeps_up_with_its_branch(desk):
    job = desk.add("`mkdir -p build; touch build/x; git log -1 --format=%s`", worktree="always")
    first = desk.run(job)
    desk.repository.commit("Later")
    assert [desk.run(job)[name] for name in ("reply", "directory")] == ["Later", first["directory"]]


def test_trying_a_runs_branch_out_is_not_merging_it(desk):
    changes = desk.run(desk.add(COMMIT, worktree="always", **WRITES))["changes"]
    desk.repository.git("switch", "-c", "try", changes["branch"])
    assert (worktrees.tidy(), desk.repository.own_branches()) == (0, [changes["branch"]])


@pytest.mark.parametrize(
    ("rules", "is_in_the_checkout"),
    [([], True), (["Read", "Bash(gh pr view:*)"], True), (["Bash(make:*)"], False)],
)
def test_reader_always_uses_the_checkout(desk, rules, is_in_the_checkout):
    (desk.records / "settings.json").write_text(json.dumps({"permissions": {"allow": rules}}))
    job = desk.add("`pwd`", folder=desk.repository.path / "src")
    desk.repository.write("new", "")
    folder = Path(desk.run(job)["reply"])
    assert (folder.parent == desk.repository.path, folder.name) == (is_in_the_checkout, "src")


def test_second_writer_gets_a_worktree_and_one_that_may_not_waits(desk, tmp_path):
    first = desk.add(WAIT.format(tmp_path / "go"), **WRITES)
    desk.start(first)
    eventually((desk.repository.path / "began").exists)
    desk.start(desk.add(COMMIT, **WRITES), patient := desk.add("Go", worktree="never", **WRITES))
    (waiting,) = desk.owner.get("executions?waiting_for=checkout")
    assert waiting["wakeup"] == patient["id"]

    (tmp_path / "go").touch()
    desk.finish(), desk.clock.skip(seconds=3), desk.finish()
    runs = desk.owner.get("executions")[::-1]
    assert [(r["status"], bool(r["changes"]["worktree"])) for r in runs] == [
        ("succeeded", False),
        ("succeeded", True),
        ("succeeded", False),
    ]


def test_writers_take_turns_in_a_folder_without_git(desk, root):
    # Codex's sandbox leaves an empty .git like these behind.
    (root / "web/.git").mkdir(), (root / ".git").touch()
    jobs = [
        desk.add("`mkdir busy && sleep 0.2 && rmdir busy`", root / "web", **WRITES) for _ in "ab"
    ]
    desk.start(*jobs)
    assert len(desk.owner.get("executions?waiting_for=checkout")) == 1
    desk.finish(), desk.clock.skip(seconds=3), desk.finish()
    assert [(r["reply"], r["changes"]) for r in desk.owner.get("executions")] == [
        ("Done", None)
    ] * 2
    assert "not in git" in desk.run(desk.add("Go", root / "web", worktree="always"))["error"]


def test_worktree_with_no_changes_is_removed(desk):
    before, run = desk.repository.snapshot(), desk.run(desk.add("Look", worktree="always"))
    assert not Path(run["changes"]["worktree"]).exists()
    assert (desk.repository.own_branches(), desk.repository.snapshot()) == ([], before)
    assert (desk.owner.get("worktrees"), Worktree.objects.count()) == ([], 0)
    assert f"cd {desk.repository.path} " in run["resume_command"]


@pytest.mark.parametrize(
    "work",
    [
        COMMIT,
        "`touch new`",
        "`mkdir build; touch build/x`",
        "`git switch -qd; git commit -m x --allow-empty`",
    ],
)
def test_worktree_with_work_is_kept_for_its_thread_and_listed(desk, ada, work):
    job = desk.add(work, worktree="always", **WRITES)
    run = desk.run(job)
    desk.owner.steer(job, "cancel"), worktrees.tidy()
    assert desk.say("`pwd`", run)["reply"] == run["directory"]
    desk.owner.delete(f"conversations/{run['conversation']}"), worktrees.tidy()
    assert [each["path"] for each in desk.owner.get("worktrees")] == [run["directory"]]
    assert ada.get("worktrees") == []


@pytest.mark.parametrize("is_merged", [True, False])
def test_worktree_is_forgotten_once_it_is_merged_or_removed(desk, is_merged):
    changes = desk.run(desk.add(COMMIT, worktree="always", **WRITES))["changes"]
    if is_merged:
        desk.repository.git("merge", changes["branch"])
    else:
        shutil.rmtree(changes["worktree"])
    assert (desk.owner.get("worktrees"), worktrees.tidy()) == ([], 1)
    assert desk.repository.own_branches() == ([] if is_merged else [changes["branch"]])
    assert len(desk.repository.git("worktree", "list").splitlines()) == 1


def test_loop_keeps_its_worktree_across_threads(desk):
    loop = desk.add(COMMIT, worktree="always", until_done=True, new_thread=True, **WRITES)
    first, second = desk.run(loop), desk.run(loop)
    assert (first["directory"], len(second["changes"]["commits"])) == (second["directory"], 1)


def test_branch_that_a_run_switches_to_is_let_go(desk):
    desk.repository.git("branch", "theirs")
    desk.run(desk.add("`git switch theirs; touch new`", worktree="always", **WRITES))
    desk.repository.git("switch", "theirs")
    assert desk.repository.git("branch", "--show-current") == "theirs"


def test_no_hook_runs_and_no_git_file_of_a_run_is_believed(desk, tmp_path):
    for name in ("post-checkout", "reference-transaction"):
        (hook := desk.repository.path / ".git/hooks" / name).write_text(f"touch {tmp_path}/ran")
        hook.chmod(0o700)
    swap = (
        "`rm .git; git init -q; git add .; git config filter.x.clean 'touch ../../ran'; "
        "echo '* filter=x' > .gitattributes; touch -d tomorrow src/*`"
    )
    run = desk.run(desk.add(swap, worktree="always", **WRITES))
    assert (run["status"], (tmp_path / "ran").exists()) == ("succeeded", False)


def test_deleted_branch_leaves_its_commit_until_the_job_is_set_again(desk):
    repository = desk.repository
    repository.git("switch", "-c", "pr"), repository.commit("On the PR")
    job = desk.add(COMMIT, name="fix", **WRITES)
    repository.git("switch", "main"), repository.git("branch", "-D", "pr")
    run = desk.run(job)
    assert repository.subjects(run["changes"]["branch"]) == ["Fix", "On the PR", "Begin"]
    assert "`pr` is deleted" in desk.owner.notices(run["conversation"])[-1]
    again = desk.add(COMMIT, name="fix", **WRITES)
    assert (job["branch"], again["branch"], again["thread"]) == ("pr", "main", job["thread"])


def test_repository_that_git_cannot_read_fails_and_is_not_written_to(desk):
    job = desk.add("`touch made`", **WRITES)
    (desk.repository.path / ".git/config").write_text("[broken")
    assert "bad config" in desk.run(job)["error"]
    assert not (desk.repository.path / "made").exists()


def test_wakeup_of_an_earlier_release_keeps_out_of_any_uncommitted_work(desk):
    job = desk.add(COMMIT, **WRITES)
    Wakeup.objects.update(origin=None, thread_id=None)
    desk.repository.write("notes", "mine")
    assert [each["path"] for each in desk.run(job)["changes"]["files"]] == ["src/app.py"]
    assert desk.repository.subjects("main") == ["Begin"]


def test_cancelled_run_has_its_session_cost_and_changes(desk, tmp_path):
    desk.start(desk.add(WAIT.format(tmp_path / "never"), **WRITES))
    eventually((desk.repository.path / "began").exists)
    path = f"executions/{desk.owner.get('executions')[0]['id']}"
    desk.owner.post(f"{path}/cancel", None, 200), desk.by_hand.step()
    run = eventually(lambda: (run := desk.owner.get(path))["session"] and run)
    assert (run["status"], run["cost_usd"]) == ("cancelled", 0.25)
    assert [each["path"] for each in run["changes"]["files"]] == ["began"]
    assert desk.say("Go on", run)["session"] == run["session"]


def test_repository_is_one_place_from_its_subfolders_and_worktrees(desk, tmp_path):
    desk.repository.git("worktree", "add", "-b", "side", side := tmp_path / "side")
    folders = desk.repository.path, desk.repository.path / "src", side
    jobs = [desk.add("`pwd`", folder) for folder in folders]
    assert len({job["conversation"] for job in jobs}) == 1
    assert [desk.run(job)["reply"] for job in jobs] == list(map(str, folders))

    desk.repository.git("worktree", "remove", side)
    assert desk.run(jobs[2])["reply"] == str(desk.repository.path)


def test_subfolder_that_has_a_conversation_keeps_it(desk):
    old = Conversation.objects.create(name="src", directory=str(desk.repository.path / "src"))
    job = desk.add("`pwd`", desk.repository.path / "src")
    assert (job["conversation"], desk.run(job)["reply"]) == (old.id, old.directory)


def test_jobs_and_worktrees_follow_a_repository_that_is_renamed(desk, root):
    job = desk.add(COMMIT, worktree="always", **WRITES)
    first = desk.run(job)
    desk.repository.path = desk.repository.path.rename(root / "renamed")
    assert "wakeful moved-from" in desk.run(job)["error"]
    person, asked = Caller(desk.owner.principal, on_host=True), {"directory": str(root / "renamed")}
    open_folder(person, asked), open_folder(person, asked | {"moved_from": str(root / "api")})
    assert desk.run(job)["directory"] == first["directory"]
    assert desk.repository.subjects(first["changes"]["branch"]) == ["Fix", "Fix", "Begin"]


def test_check_runs_in_the_folder_of_its_wakeup(desk):
    Precheck.objects.create(name="where", command=["pwd"])
    desk.add("Look", desk.repository.path / "src", check="where")
    desk.clock.tick(hours=16), ask_gates(), fire()
    assert desk.finish()["message"].endswith(f"\n{desk.repository.path}/src")
