"""The real coding agents, with a scripted model."""

import shutil
import time
from datetime import datetime

import pytest

from tests.runners.coding.laptop import processes_in
from tests.runners.coding.scripted_model import INPUT_TOKENS, Say, Shell, Tool, UsageLimit
from tests.support.clients import eventually


def test_reminder_outlives_a_crash_and_resumes_its_session_in_its_repository(developer):
    folder, model, api = developer.repository(), developer.model, developer.api
    model.on("Check the PR", Shell("pwd"), Tool("list_reminders"), Say("It is merged."))
    reminder, session = developer.asks_for("Check the PR", folder)
    api.edit(reminder, delay_seconds=5)
    developer.laptop.servers[-1].kill_all()
    developer.laptop.serve()

    run = developer.ended(reminder)
    assert (run["reply"], run["notes"], run["attempt"]) == ("It is merged.", [], 1)
    assert (run["directory"], run["session"]) == (str(folder), session)
    first, _, last = model.asked("Check the PR")
    assert f"Promised in {folder.name}" in first.text
    assert not {"CronCreate", "ScheduleWakeup"} & set(first.tools)
    assert str(folder) in last.results[0]
    assert "success" in last.results[1]

    model.on("And the tests?", Say("Green."))
    api.say(run["conversation"], "And the tests?", thread=run["thread"])
    second = developer.ended(reminder, 2)
    assert (second["reply"], second["session"]) == ("Green.", session)
    assert "It is merged." in model.asked("And the tests?")[0].text

    assert (run["input_tokens"], second["input_tokens"]) == (3 * INPUT_TOKENS, INPUT_TOKENS)
    if developer.program in ("claude", "opencode"):
        assert run["cost_usd"] == pytest.approx(3 * second["cost_usd"])
    assert [each.name for each in folder.iterdir()] == ["README"]
    with developer.opens(session, folder, until="Green."):
        pass


def test_two_repositories_at_once_know_nothing_of_each_other(developer):
    folders = {name: developer.repository() for name in ("Look at apples", "Look at pears")}
    reminders = {}
    for task, folder in folders.items():
        developer.model.on(task, Tool("list_reminders", {"status": "all"}), Say("Seen."))
        reminders[task], _ = developer.asks_for(task, folder)
    for reminder in reminders.values():
        developer.api.steer(reminder, "run")

    for task, other in zip(folders, reversed(folders), strict=True):
        assert developer.ended(reminders[task])["directory"] == str(folders[task])
        last = developer.model.asked(task)[-1]
        assert reminders[task]["id"] in last.results[0]
        assert not any(word in last.text for word in (other, folders[other].name))


def test_loop_goes_on_in_its_session_until_it_is_done(developer):
    developer.model.on("Watch CI", Say("Still red."))
    loop = {"delay_seconds": 600, "until_done": True}
    reminder, session = developer.asks_for("Watch CI", developer.repository(), **loop)
    assert developer.woken_by(reminder)["reply"] == "Still red."
    assert developer.api.again(reminder)["status"] == "pending"

    developer.model.on("Watch CI", Say("It is green.\n\nDONE"))
    developer.api.steer(reminder, "run")
    run = developer.ended(reminder, 2)
    assert (run["reply"], run["session"]) == ("It is green.", session)
    assert developer.api.again(reminder)["status"] == "fired"


def test_model_of_a_job_is_used_until_it_is_taken_away(developer):
    chosen = {
        "claude": "claude-haiku-4-5",
        "codex": "gpt-5.5",
        "opencode": "anthropic/claude-haiku-4-5",
        "gemini": "gemini-2.5-pro",
    }[developer.program]
    developer.model.on("Use another", Say("Used."))
    task, folder = "daily at 2am: Use another", developer.repository()
    job = developer.wakeful("add", task, "--model", chosen, cwd=folder)
    assert developer.woken_by(job)["reply"] == "Used."
    developer.api.edit(job, model=""), developer.api.steer(job, "run")
    assert developer.ended(job, 2)["reply"] == "Used."
    first, second = (each.model for each in developer.model.asked("Use another"))
    assert (chosen.endswith(first), chosen.endswith(second)) == (True, False), (first, second)


def test_usage_limit_is_waited_out(developer):
    reminder, session = developer.asks_for("Finish the work", developer.repository())
    resets_at = int(time.time()) + 20
    developer.model.on("Finish the work", UsageLimit(resets_at))
    developer.api.steer(reminder, "run")
    agent = f"agents/{developer.program}"
    until = eventually(lambda: developer.api.get(agent)["limited_until"])
    developer.model.on("Finish the work", Say("Finished."))
    if developer.program == "claude":
        assert datetime.fromisoformat(until).timestamp() == pytest.approx(resets_at, abs=61)
    else:  # Codex names the next whole minute and the others no time, so a person ends the wait.
        assert datetime.fromisoformat(until).timestamp() >= resets_at
        developer.api.post(f"executions/{developer.runs_in(reminder)[0]['id']}/retry", None, 200)
    run = developer.ended(reminder)
    assert (run["reply"], run["attempt"], run["session"]) == ("Finished.", 2, session)
    has_waited = datetime.fromisoformat(run["started_at"]).timestamp() >= resets_at
    assert has_waited or developer.program != "claude"
    assert sum("usage limit" in each for each in developer.api.notices(run["conversation"])) == 1


@pytest.mark.parametrize("developer", ["claude", "codex"], indirect=True)
def test_call_that_cannot_be_asked_for_is_shown_as_denied_with_how_to_allow_it(developer):
    """Claude Code is told not to ask, and Codex's model doesn't ask to leave its sandbox."""
    folder, program = developer.repository(), developer.program
    developer.model.on("Make a file", Shell("touch made"), Say("Tried."))
    reminder, _ = developer.asks_for("Make a file", folder)
    advice, strict, wide = {
        "claude": ("`Bash(touch made:*)`", "--permission-mode dontAsk", "--allowedTools Bash"),
        "codex": ("`Edit` or `network`", "", "--sandbox workspace-write"),
    }[program]
    update = "wakeful", "agent", "update", program, "--command"
    try:
        developer.laptop.run(*update, f"{program} {strict}")
        run = developer.woken_by(reminder)
        assert (run["was_denied"], (folder / "made").exists()) == (True, False)
        assert advice in developer.api.notices(run["conversation"])[-1]

        developer.laptop.run(*update, f"{program} {wide}")
        developer.api.say(run["conversation"], "Make a file", thread=run["thread"])
        assert developer.ended(reminder, 2)["notes"] == []
        assert (folder / "made").exists()
    finally:
        developer.laptop.run(*update, program)


def test_session_that_had_every_permission_wakes_with_the_unattended_ones(developer):
    folder, laptop = developer.repository(), developer.laptop
    developer.model.on("Write freely", Shell("touch made"), Say("Tried."))
    flags = {
        "claude": ["--dangerously-skip-permissions"],
        "opencode": [],  # It allows everything as it is.
    }.get(developer.program, ["--yolo"])
    laptop.env["IS_SANDBOX"] = (
        "1"  # Claude Code refuses that flag to root, which the namespace maps.
    )
    reminder, session = developer.asks_for("Write freely", folder, flags)
    run = developer.woken_by(reminder)
    assert (run["reply"], run["session"], (folder / "made").exists()) == ("Tried.", session, False)


def test_unknown_session_starts_afresh_and_says_so(developer):
    developer.model.on("Go on", Say("Going."))
    reminder, session = developer.asks_for("Go on", developer.repository())
    if developer.program == "opencode":
        developer.laptop.run("opencode", "session", "delete", session)
    name = session[:8] if developer.program == "gemini" else session
    for record in developer.laptop.home.glob(f".*/**/*{name}*"):
        shutil.rmtree(record) if record.is_dir() else record.unlink()
    run = developer.woken_by(reminder)
    assert (run["reply"], run["input_tokens"]) == ("Going.", INPUT_TOKENS)
    assert run["session"] not in (None, session)
    assert f"{session} is gone" in developer.api.notices(run["conversation"])[-1]


def test_time_out_leaves_no_process(developer):
    folder = developer.repository()
    waiting = Shell("tail -f README", {"yield_time_ms": 60_000})
    developer.model.on("Wait for ever", waiting, waiting)
    reminder, _ = developer.asks_for("Wait for ever", folder, timeout_seconds=25)
    developer.api.steer(reminder, "run")
    eventually(lambda: ["tail", "-f", "README"] in processes_in(folder))
    run = developer.ended(reminder)
    assert "timed out" in run["error"]
    assert processes_in(folder) == []
    if developer.program == "claude":  # Codex counts a call only when its tool has answered.
        assert (run["input_tokens"], run["cost_usd"] > 0) == (INPUT_TOKENS, True)
