import json
import re

import pytest

from tests.support.clients import answer_all, finish, inside, start
from tests.support.repositories import Repository
from wakeful.runners.outcomes import Failed, Reply, Unreachable, Usage
from wakeful.terminal.flags import FOR_ADD, FOR_EDIT
from wakeful.wakeups.options import OPTIONS, options_of

HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m [bold]x[/bold] :smile: \u202e"


@pytest.fixture
def backups(shell, room):
    request = "every weekday at 9, @ops check the backups"
    return json.loads(shell("add", request, "--in", "Room", "--name", "backups", "--json").out)


def test_each_option_has_a_flag():
    assert {option.name for option in OPTIONS} <= FOR_EDIT.keys()
    assert options_of("schedule").keys() <= FOR_ADD.keys()


def test_add_confirms_with_the_coming_times_and_warnings(shell, owner, room):
    words = ["every", "weekday", "at", "9,", "@ops", "look"]
    said = shell("add", *words, "--in", "room", "--name", "look", "--nag", "30m").out
    assert said.startswith("Added look (sch_")
    assert ("Thu 14 Jan 09:00 (in 23h)" in said, "Warning: 9:00" in said) == (True, True)
    assert owner.get("wakeups")[0]["nag_seconds"] == 1800
    assert shell("add", *words, "--in", "room", "--name", "look").out.startswith("Replaced look")
    assert shell("add", *words, "--in", "room", "--name", "look").out.startswith("Kept look")


def test_list_fits_the_terminal(shell, clock, owner, room, backups):
    owner.timer(room, text="\u6f22\u5b57 " * 200, name="n" * 100, after_seconds=3600)
    shell("run", "backups")
    answer_all(Failed("Disk full"))
    _, tea, check, *_ = lines = shell("ls").out.splitlines()
    assert max(map(len, lines)) <= 80
    assert ("11:00 in 60m" in tea, "Thu 09:00 in 23h" in check, "failed" in check) == (True,) * 3
    assert json.loads(shell("ls", "--json").out) == owner.get("wakeups")
    assert "backups" in shell("status", status=1).out.partition("need a look")[2]


@pytest.mark.parametrize(
    ("command", "status", "due"),
    [
        ("edit backups at 10am", "pending", "14T10:00"),
        ("edit backups --cron @monthly", "pending", "01T00:00"),
        ("postpone backups 30m", "pending", "14T09:30"),
        ("postpone BACKUPS to tomorrow at 5pm", "pending", "14T17:00"),
        ("postpone backups --seconds 60", "pending", "14T09:01"),
        ("skip backups", "pending", "15T09:00"),
        ("pause backups until Saturday", "paused", "18T09:00"),
        ("pause backups for 2d", "paused", "18T09:00"),
        ("snooze backups 5m", "pending", "13T10:05"),
        ("done backups", "cancelled", ""),
        ("cancel backups", "cancelled", ""),
    ],
)
def test_verbs(shell, owner, backups, command, status, due):
    assert "backups" in shell(*command.split()).out
    after = owner.again(backups)
    assert (after["status"], "".join(after["next"][:1])[8:16]) == (status, due)


def test_reminder_is_edited_by_the_same_flags(shell, owner, lead):
    reminder = lead.remind(delay_seconds=60, retries=1)
    shell("edit", reminder["id"][:6], "--text", "Merge", "--at", "2027-01-13T12:00", "--retries=")
    after = owner.again(reminder)
    assert (after["message"], after["fire_at"], after["retries"]) == (
        *("Merge", "2027-01-13T12:00:00Z", 0),
    )
    assert "--cron: " in shell("edit", reminder["id"], "--cron", "0 9 * * *", status=1).err


def test_what_an_agent_asks_for_is_shown_and_approved(manual, shell, owner, working, room):
    schedule = working.schedule(room, name="watch", cron="0 9 * * *")
    assert "approval" in shell("ls").out
    stamp = re.search(r"--seen (\w+)", shell("show", "watch").out)[1]
    assert "changed since" in shell("approve", "watch", "--seen", "0" * 12, status=1).err
    shell("approve", "watch", "--seen", stamp)
    working.edit(schedule, text="@ops delete it all")
    assert "delete it all" in shell("show", "watch").out
    shell("deny", "watch")
    assert (owner.again(schedule)["status"], owner.again(schedule)["text"]) == (
        *("pending", "@ops check"),
    )


def test_ambiguous_one_lists_the_candidates_and_does_nothing(shell, owner, backups):
    other = owner.timer("lead", name="backups", after_seconds=60)
    printed = shell("cancel", "backups", status=1)
    assert (printed.out, backups["id"] in printed.err, other["id"] in printed.err) == ("", 1, 1)
    assert len(owner.get("wakeups")) == 2
    shell("cancel", "backups", "--in", "room")
    assert [each["id"] for each in owner.get("wakeups")] == [other["id"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "daily at 9am x", "--in", "room", "--retries", "lots"], "--retries: "),
        (["add", "daily at 9am x", "--in", "nowhere"], "Yours are "),
        (["add", "x", "--in", "room"], "No time was found"),
        (["show", "../me"], "Nothing has the id or name"),
        (["cancel", " "], "Say which"),
        (["pause", "backups", "2h", "--until", "Monday"], "not both"),
        (["show", "backup"], "Did you mean backups?"),
        (["retry", "backups"], "has not run yet"),
    ],
)
def test_error_is_on_standard_error(shell, backups, arguments, cause):
    printed = shell(*arguments, "--json", status=1)
    assert (printed.out, cause in printed.err) == ("", True)


def test_logs_show_each_firing_once(shell, clock, backups):
    shell("skip", "backups")
    clock.tick(days=1, hours=23)
    answer_all(Failed("Disk full"))
    assert "Disk full" in shell("logs").out
    shell("retry", "backups")
    answer_all("All there")
    entries = json.loads(shell("logs", "backups", "--json").out)
    assert [each.get("outcome") or each["status"] for each in entries] == ["skipped", "succeeded"]


def test_what_a_run_waits_for_is_shown(shell, clock, backups):
    clock.tick(hours=23)
    finish(*start(), Unreachable("Its webhook answered 503."))
    shown = [shell("logs"), shell("logs", "backups"), shell("retry", "backups")]
    for printed in (*shown, shell("status", status=1)):  # No cluster is running.
        assert "has been down since" in " ".join(" ".join(printed).split())


def test_status_says_that_the_runs_of_a_products_users_wait(bot, shell, clock):
    bot.batch([{"conversation_key": "u1", "message": "Private", "delay_seconds": 60}])
    clock.tick(minutes=1)
    shown = shell("status", status=1).out
    assert "1 run of bot (worker)" in shown
    assert "Private" not in shown


def test_failed_runs_are_retried_in_bulk(shell, clock, backups):
    for _ in range(2):
        clock.tick(days=1), answer_all(Failed("Disk full"))
    assert shell("retry", "--failed", "--dry-run").out == "Would retry 2 runs.\n"
    assert shell("retry", "--failed", "--agent", "OPS", "--since", "2h").out == "Retried 1 run.\n"
    assert json.loads(shell("retry", "--failed", "--json").out) == {"retried": 1, "refused": 0}
    for unclear in ([], ["backups", "--failed"], ["--since", "2h"], ["--failed", "--agent", ""]):
        assert "--agent" in shell("retry", *unclear, status=1).err


def test_logs_follow(shell, clock, backups):
    steps = [lambda: clock.tick(hours=23), lambda: answer_all("All there"), lambda: None]

    def meanwhile():
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    shell.meanwhile = meanwhile
    assert shell("logs", "-f", status=1).out.count("All there") == 1


def test_say_waits_for_the_answer(shell, room):
    shell.meanwhile = lambda: answer_all("Hello yourself")
    assert "Hello yourself" in shell("say", "-", "-w", "--in", room, stdin=b"@ops hi\r\n").out
    shell.meanwhile = lambda: answer_all(Failed("Broken"))
    assert "Broken" in shell("say", "@ops hi", "-w", "--in", room, status=1).out


def test_say_tells_why_it_still_waits(clock, shell, room):
    outcomes = iter([Unreachable("Its webhook is down."), Reply("Back")])
    shell.meanwhile = lambda: (answer_all(next(outcomes)), clock.tick(minutes=1))
    printed = shell("say", "@ops hi", "-w", "--in", room)
    assert (printed.err, "Back" in printed.out) == ("Waiting for ops. Its webhook is down.\n", True)


def test_escape_sequences_stay_text(shell, owner, room):
    timer = owner.timer(room, text=f"@ops {HOSTILE}", cron="0 9 * * *")
    shell("run", timer["id"], "--reason", HOSTILE)
    answer_all(HOSTILE)
    for command in (["ls"], ["ls", "--json"], ["logs"], ["show", timer["id"]], ["export"]):
        said = shell(*command).out
        assert said.replace("\n", "").isprintable()
    assert "[bold]x[/bold] :smile:" in shell("logs").out
    assert shell("show", HOSTILE, status=1).err.strip().isprintable()


def test_token_wins_over_the_owners(shell, owner, ada, lead, room, monkeypatch):
    owner.timer("lead", after_seconds=60)
    owner.patch("agents/lead", {"builtin_tools": ["scheduler"]})
    ada.say(room, "Stand by")
    monkeypatch.setenv("WAKEFUL_TOKEN", inside(*start()).key)
    added = json.loads(shell("add", "daily at 9am look", "--json").out)
    assert (added["created_by"], added["conversation"]) == ("lead", room)
    monkeypatch.setenv("WAKEFUL_TOKEN", ada.key)
    assert [each["id"] for each in json.loads(shell("ls", "--json").out)] == [added["id"]]
    for token in ("", "wk_wrong"):
        monkeypatch.setenv("WAKEFUL_TOKEN", token)
        assert shell("ls", status=1).out == ""


def test_owners_token_is_sent_to_no_other_server(shell, monkeypatch):
    monkeypatch.setenv("WAKEFUL_URL", "http://127.0.0.1:19")
    assert "set WAKEFUL_TOKEN" in shell("ls", status=1).err


def test_in_a_root_the_folder_is_the_conversation(shell, owner, room, folders, monkeypatch):
    for name in ("api", "web"):
        monkeypatch.chdir(folders / name)
        assert shell("ls").out.startswith("Nothing is set in this folder.")
        for reference in ("tests", "sch_"):
            shell("cancel", reference, status=1)
        shell("add", f"daily at 9am test the {name}", "--name", "tests")
    shell("run", "tests")
    (run,) = start()
    assert (run.agent.name, run.conversation.directory) == ("coder", f"{folders}/web")
    owner.timer(room, name="tests", after_seconds=60)
    for _ in range(2):
        shell("cancel", "tests")
    assert len(owner.get("wakeups")) == 2
    owner.post("folder", {"directory": str(folders)}, 403)


def test_repository_is_one_place_and_can_be_renamed(shell, folders, monkeypatch):
    monkeypatch.chdir(Repository(folders / "api").path)
    assert "Branch  main" in shell("add", "daily at 9am: lint", "--name", "lint").out
    monkeypatch.chdir(folders / "api/src")
    shell("run", "lint"), finish(start()[0], Reply("Clean"))

    monkeypatch.chdir(folders)
    assert "add --in api" in shell("show", "lint", status=1).err
    assert ("--all" in shell("logs").out, "Clean" in shell("logs", "--all").out) == (True, True)

    monkeypatch.chdir((folders / "api").rename(folders / "renamed"))
    assert "Nothing was set in" in shell("moved-from", "../apx", status=1).err
    shell("moved-from", "../api")
    assert "lint" in shell("ls").out


def test_failed_single_run_needs_a_look_and_can_be_answered(shell, clock, owner, room):
    owner.schedule(room, "in 5 minutes @ops deploy", name="deploy")
    clock.tick(minutes=5)
    (run,) = answer_all(Failed("No disk"))
    assert "deploy" in shell("status", status=1).out.partition("need a look")[2]
    assert "No disk" in shell("show", run.id).out
    assert "Asked ops" in shell("say", "Use the other disk", "--thread", "deploy").out


def test_events(shell, room):
    added = shell(
        *["add", "--in", "room", "--on-event", "ci", "--match", "n=1", "--match", "n=2"],
        "@ops look",
    ).out
    assert "Each time ci comes and n is 1 or 2" in added
    assert "matched sch_" in shell("emit", "ci", "--in", "room", "--data", '{"n": 2}').out
    assert "not valid JSON" in shell("emit", "ci", "--data", "{n: 2}", status=1).err
    assert ("on event" in shell("ls").out, '{"n": 2}' in shell("events").out) == (True, True)


def test_report_says_where_cost_is_unknown(shell, clock, backups):
    assert "Nothing ran or was due in the last 7 days." in shell("report").out
    for outcome in (Reply("Fine", usage=Usage(cost_usd=0.25)), Failed("No disk.")):
        shell("run", "backups")
        finish(*start(), outcome)
    said = shell("report", "--by", "Wake-ups", "--since", "2d").out
    assert re.search(r"backups +2 +1 +0 +0 +\$0.25 or more", said)
    assert ("No cost is known for 1 run." in said, "Records go back to" in said) == (True, True)
    assert "agent, wakeup or day" in shell("report", "--by", "colour", status=1).err


def test_audit_shows_a_transfer_and_an_edit(shell, backups):
    assert "Handed to ada" in shell("transfer", "backups", "ada").out
    shell("edit", "backups", "--retries", "2")
    said = shell("audit", "backups").out
    assert re.search(r'created.*handed on.*"owner" → "ada".*retries: 0 → 2', said, re.DOTALL)


@pytest.mark.parametrize("body", [b'{"message": "Bad gateway"}', b"[]", b"502"])
def test_error_from_a_proxy_is_not_taken_for_an_answer(shell, monkeypatch, body):
    monkeypatch.setattr("wakeful.terminal.server._send", lambda request: (502, body, ""))
    assert "answered 502" in shell("ls", status=1).err
