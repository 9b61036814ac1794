"""The real programs ask for a permission, and go on once it is given."""

import re
import sqlite3
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.runners.coding.laptop import CURL, URL, processes_in
from tests.runners.coding.scripted_model import INPUT_TOKENS, Say, Shell
from tests.support.chats.telegram import Telegram
from tests.support.clients import eventually
from tests.support.sites import ROOT


def leave_for(command):
    return Shell(command, {"sandbox_permissions": "require_escalated", "justification": "It must."})


def started(developer, task, *steps, folder=None):
    developer.model.on(task, *steps)
    folder = folder or developer.git_repository().path
    job = developer.wakeful("add", f"daily at 2am: {task}", cwd=folder)
    developer.api.steer(job, "run")
    return job, folder


def asking(developer, job, but=None):
    def look():
        runs = [run for run in developer.runs_in(job) if run["question"] or run["finished_at"]]
        return [run for run in runs if not but or run["question"] != but["question"]]

    (run,) = eventually(look)
    assert run["question"], run
    return run


def decide(developer, run, allow, status=200):
    answer = {"question": run["question"]["id"], "allow": allow}
    return developer.api.post(f"executions/{run['id']}/answer", answer, status)


def test_approve_from_your_phone_after_a_crash_while_another_question_lapses(developer):
    repository, laptop, model = developer.git_repository(), developer.laptop, developer.model
    repository.write("deploy.sh", "#!/bin/sh\necho deployed | tee -a ../deployments\n")
    (
        (repository.path / "deploy.sh").chmod(0o700),
        repository.git("add", "."),
        repository.commit("Script"),
    )
    (log := laptop.home / "deployments").write_text("")
    model.on("deploy with ./deploy.sh", leave_for("./deploy.sh"), Say("Deployed."))
    page = (ROOT / "docs/approve.md").read_text()
    linking, setting, looking = map(
        textwrap.dedent, re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    )
    unheard, unheard_in = started(
        developer, "Wait in vain", leave_for("touch made"), Say("Gave up.")
    )

    with Telegram([]) as chat:
        laptop.endpoint.answers = [lambda c: (chat._answer if c.path[:4] == "/bot" else model)(c)]
        linking = linking.replace("login", f"login --server {laptop.endpoint.url}")
        code = re.search(r"\b\w{20}\b", laptop.run("bash", "-euc", linking, text=chat.tokens))[0]
        chat.say("ada", chat.private("ada"), f"/link {code}"), chat.hears("Hello")
        laptop.run("bash", "-euc", setting, cwd=repository.path)
        heard, lapsing = chat.hears("./deploy.sh"), asking(developer, unheard)
        assert (str(repository.path) in heard.text, log.read_text()) == (True, "")
        assert list(heard.buttons) == ["Allow once", "Always allow", "Deny"]

        laptop.servers[-1].kill_all()
        path = laptop.home / ".local/share/wakeful/wakeful.sqlite3"
        with closing(sqlite3.connect(path)) as database, database:
            past = "UPDATE conversations_execution SET look_at = started_at WHERE id = ?"
            database.execute(past, [lapsing["id"]])
        laptop.serve()
        for data in [heard.buttons["Allow once"]] * 2:
            chat.press("ada", heard, data)
        chat.hears("Deployed.")
        assert ["already" in each for each in chat.asides] == [False, True]
        laptop.run("wakeful", "telegram", "logout")

    assert log.read_text() == "deployed\n"
    assert "Deployed." in laptop.run("bash", "-euc", looking, cwd=repository.path)
    steps = laptop.run("wakeful", "logs", data.split()[1])
    assert re.search(r"owner allowed once\n  \$ ./deploy.sh\n +deployed\n", steps), steps
    lapsed = developer.ended(unheard)
    assert (lapsed["reply"], lapsed["was_denied"]) == ("Gave up.", True)
    assert not (unheard_in / "made").exists()


def test_once_allows_no_other_command_and_an_edit_or_a_second_answer_changes_nothing(developer):
    job, folder = started(developer, "Make one", leave_for("touch one"), Say("Made."))
    first = asking(developer, job)
    developer.model.on("Make one", leave_for("touch two"), Say("Not made."))
    developer.api.edit(job, text="Something else")
    body = f'{{"question": "{first["question"]["id"]}", "allow": "once"}}'
    send = (*CURL, f"{URL}/api/executions/{first['id']}/answer", "--json", body, "-o", "/dev/null")
    with ThreadPoolExecutor() as pool:
        header = "-H", f"Authorization: Bearer {developer.api.key}"
        statuses = pool.map(lambda _: developer.laptop.run(*send, *header), range(2))
        assert sorted(statuses) == ["200", "409"]

    second = asking(developer, job, but=first)
    assert "touch two" in second["question"]["detail"]
    decide(developer, second, "no")
    run = developer.ended(job)
    assert (run["reply"], run["was_denied"], run["session"]) == (
        "Not made.",
        False,
        first["session"],
    )
    if developer.speaks_acp:  # The call that leads to a question counts too.
        assert run["input_tokens"] == len(developer.model.asked("Make one")) * INPUT_TOKENS
    assert not [name for name in ("one", "two") if (folder / name).exists()]


def test_allowed_command_reaches_the_network_and_opens_nothing_to_the_next(developer):
    (private := developer.laptop.home / ".local/share/wakeful/private").write_text("Hidden words")
    steps = leave_for(f"curl -so got {URL}/health"), Shell(f"cat {private}"), Shell("touch made")
    developer.model.on("Fetch it", *steps, Say("Fetched."))
    # Outside any folder of the person's, it works within the data folder.
    job = developer.api.say(developer.program, "Fetch it")
    decide(developer, asking(developer, job), "once")
    folder = private.with_name("workspaces") / developer.program
    assert developer.ended(job)["reply"] == "Fetched."
    assert ((folder / "got").exists(), (folder / "made").exists()) == (True, False)
    sent = developer.model.asked("Fetch it")
    assert max(len(each.results) for each in sent) >= 2
    assert not any("Hidden words" in each.text for each in sent)


def test_persons_own_deny_rule_beats_a_permission(developer):
    job, folder = started(developer, "Make a link", leave_for("ln -s a made"), Say("Tried."))
    run = asking(developer, job)
    name, rule = {
        "claude": (".claude/settings.json", '{"permissions": {"deny": ["Bash(ln:*)"]}}'),
        "codex": (".codex/rules/own.rules", 'prefix_rule(pattern=["ln"], decision="forbidden")'),
        "opencode": (".opencode/opencode.json", '{"permission": {"bash": {"ln *": "deny"}}}'),
        "gemini": (
            ".gemini/policies/own.toml",
            '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "ln"\ndecision = "deny"\n'
            "priority = 100",
        ),
    }[developer.program]
    (settings := developer.laptop.home / name).parent.mkdir(exist_ok=True)
    earlier = settings.read_text() if settings.exists() else None
    try:
        settings.write_text(rule), decide(developer, run, "always")
        run = developer.ended(job)
    finally:
        settings.write_text(earlier) if earlier else settings.unlink()
    assert (run["reply"], run["was_denied"], run["changes"]["files"]) == ("Tried.", True, [])
    assert not (folder / "made").is_symlink()


def test_question_ends_with_a_cancel_or_a_removal_and_a_run_is_taken_over_by_hand(developer):
    folder = developer.git_repository().path
    developer.laptop.skip_first_questions(folder)
    jobs = [started(developer, task, leave_for("touch made")) for task in ("Be gone", "Be over")]
    waiting = Shell("tail -f README", {"yield_time_ms": 60_000})
    mine, _ = started(developer, "Be mine", waiting, waiting, folder=folder)
    gone, over = (asking(developer, job) for job, _ in jobs)
    developer.api.delete(f"conversations/{gone['conversation']}")
    developer.api.post(f"executions/{over['id']}/cancel", None, 200)
    decide(developer, gone, "once", 404), decide(developer, over, "once", 409)

    (run,) = developer.runs_in(mine)
    eventually(lambda: developer.api.get(f"executions/{run['id']}/steps"))
    with developer.laptop.terminal("wakeful", "attach", run["id"], cwd=folder, until="Be mine"):
        assert developer.ended(mine)["status"] == "cancelled"
        assert ["tail", "-f", "README"] not in processes_in(folder)
    assert not any((each / "made").exists() for _, each in jobs)
