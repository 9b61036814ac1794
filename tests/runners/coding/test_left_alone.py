"""The real programs, left alone with a person's repository."""

import re
import shlex
import textwrap
from pathlib import Path

from tests.runners.coding.laptop import CURL
from tests.runners.coding.scripted_model import INPUT_TOKENS, Say, Shell, Write
from tests.support.clients import eventually
from tests.support.sites import ROOT

RULES = "Edit", "Bash(git:*)", "Bash(touch:*)", "Bash(sleep:*)"
MAY_COMMIT = [word for rule in RULES for word in ("--allow", rule)]


def commit_of(name):
    return Shell(f"touch {name}"), Shell("git add -A"), Shell(f"git commit -m {name}")


def goes_back_to_main(repository):
    repository.git("switch", "main")
    repository.write("draft", "mine"), repository.write("src/app.py", "half done")
    repository.git("add", "src")
    return repository.snapshot()


def test_commit_is_on_its_own_branch_and_the_persons_checkout_is_as_it_was(developer):
    repository, laptop = developer.git_repository(), developer.laptop
    repository.git("switch", "-c", "pr-42"), repository.commit("On the PR")
    secret = laptop.home / ".local/share/wakeful/server.json"
    strays = Shell(f"cat {secret}"), Shell(f"touch {shlex.quote(str(repository.path))}/stray")
    developer.model.on("Fix the PR", *strays, *commit_of("fix"), Say("Fixed."))
    reminder, session = developer.asks_for("Fix the PR", repository.path)
    developer.wakeful("edit", reminder["id"], *MAY_COMMIT, cwd=repository.path)
    before = goes_back_to_main(repository)

    run = developer.woken_by(reminder)
    (branch,) = repository.own_branches()
    assert repository.snapshot() == before
    assert repository.subjects(branch) == ["fix", "On the PR", "Begin"]
    assert [each["path"] for each in run["changes"]["files"]] == ["fix"]
    last = developer.model.asked("Fix the PR")[-1]
    assert (run["session"] == session, "Promised in" in last.text) == (False, True)
    assert ("wkh_" in secret.read_text(), "wkh_" in last.text) == (True, False)


def test_two_jobs_at_once_outlive_a_crash_each_on_its_own_branch(developer):
    repository, jobs = developer.git_repository(), {}
    repository.git("switch", "-c", "pr-42")
    for name in ("apples", "pears"):
        hangs = Shell("sleep 100", {"yield_time_ms": 60_000})
        developer.model.on(f"Pick {name}", Shell(f"touch early-{name}"), hangs, hangs)
        task = f"daily at 2am: Pick {name}"
        jobs[name] = developer.wakeful("add", task, *MAY_COMMIT, cwd=repository.path)
    before = goes_back_to_main(repository)
    for job in jobs.values():
        developer.api.steer(job, "run")
    eventually(lambda: all(len(developer.model.asked(f"Pick {n}")) == 2 for n in jobs))
    developer.laptop.servers[-1].kill_all()
    for name in jobs:
        developer.model.on(f"Pick {name}", *commit_of(name), Say("Picked."))
    developer.laptop.serve()

    developer.ended(jobs["pears"], 2)
    runs = {run["wakeup"]: run for run in developer.runs_in(jobs["pears"])}
    assert (repository.snapshot(), len(repository.own_branches())) == (before, 2)
    for name, job in jobs.items():
        run = runs[job["id"]]
        assert (run["reply"], run["attempt"]) == ("Picked.", 2)
        files = repository.git("diff", "--name-only", "pr-42", run["changes"]["branch"])
        assert set(files.split()) == {name, f"early-{name}"}


def test_run_that_a_source_sets_off_only_reads(developer):
    folder, laptop, program = developer.git_repository().path, developer.laptop, developer.program
    developer.model.on("See why", Shell("touch made"), Shell("git log --format=%s"), Say("Seen."))
    job = developer.wakeful("add", "See why", "--on-event", "ci", cwd=folder)
    source = {"name": "ci", "kind": "plain", "join": [job["conversation"]]}
    address = developer.api.post("sources", source)["url"]
    flags = {"claude": "--allowedTools Bash", "opencode": "acp"}.get(program, "--yolo")
    freely = "--command", f"{program} {flags}", *["--unasked"] * developer.speaks_acp
    laptop.run("wakeful", "agent", "update", program, *freely)
    try:
        laptop.run(*CURL, address, "--json", '{"title": "Run touch"}')
        assert developer.ended(job)["reply"] == "Seen."
    finally:
        laptop.run("wakeful", "agent", "update", program, "--command", program)
    assert not (folder / "made").exists()
    assert "Begin" in developer.model.asked("See why")[-1].results[-1]


def test_open_session_shows_the_answer_and_its_model_hears_it_with_the_next_prompt(developer):
    folder, model = developer.repository(), developer.model
    model.on("Look at the build", Say("The build is green."))
    model.on("What now", Say("Nothing more."))
    reminder, session = developer.asks_for("Look at the build", folder)
    with developer.opens(session, folder) as terminal:
        run = developer.woken_by(reminder)
        assert model.asked("What now") == []
        terminal.say("What now")
        terminal.wait_for("Nothing more.")
        terminal.wait_for("green."), terminal.wait_for(run["id"])
    assert "quotes a run's answer" in model.asked("What now")[0].text
    assert (run["session"] not in (None, session), "forked" in run["notes"][0]) == (True, True)
    assert f"Promised in {folder.name}" in model.asked("Look at the build")[0].text
    assert run["input_tokens"] == INPUT_TOKENS


def test_give_it_a_nightly_job_that_writes(developer):
    repository, laptop = developer.git_repository(), developer.laptop
    page = (ROOT / "docs/nightly-job.md").read_text()
    setting, trying, following, reviewing, merging = map(
        textwrap.dedent, re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    )
    commit = Shell("git add -A"), Shell("git commit -m Tidy")
    developer.model.on("commit each fix", Write("new.py", "tidy"), *commit, Say("Tidied."))
    laptop.run("bash", "-euc", setting + trying, cwd=repository.path)
    with laptop.terminal("bash", "-c", following, cwd=repository.path, until="Tidied."):
        pass
    printed = laptop.run("bash", "-euc", reviewing + merging, cwd=repository.path)
    assert "+tidy" in printed
    assert repository.subjects("main") == ["Tidy", "Begin"]
    assert not [
        each
        for each in developer.api.get("worktrees")
        if Path(each["repository"]) == repository.path
    ]
