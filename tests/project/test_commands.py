import json
import re
import socket
import stat
import subprocess
import sys

import click
import pytest
from django.core.management import call_command

from project.commands.main import PATHS, host_command
from tests.support.clients import Client
from tests.support.sites import ROOT, WAKEFUL
from wakeful.errors import Forbidden, NotFound
from wakeful.terminal.app import COMMANDS


def test_agent_commands(wakeful):
    assert "held until" in wakeful("agent", "add", "Echo", "--command", "cat", "--join", "general")
    wakeful("agent", "update", "echo", "--autonomy", "--add-builtin-tool", "Task-Collaboration")
    assert re.search(r"echo +command +on +reminders, task_collaboration", wakeful("agent", "list"))
    wakeful("agent", "update", "echo", "--remove-builtin-tool", "task_collaboration")
    assert re.search(r"echo +command +on +reminders\n", wakeful("agent", "list"))
    assert "whsec_" in wakeful("agent", "update", "echo", "--webhook", "http://127.0.0.1:9/")
    wakeful("agent", "remove", "echo")
    assert "echo" not in wakeful("agent", "list")


def test_user_and_key_commands(wakeful):
    assert "/welcome/" in wakeful("user", "add", "ada", "--operator", "--join", "general")
    wakeful("user", "update", "ada", "--timezone", "europe/berlin")
    assert re.search(r"ada +yes +Europe/Berlin", wakeful("user", "list"))
    key = wakeful("key", "create", "ADA").strip()
    assert [each["name"] for each in Client(key).get("conversations")] == ["general"]
    listing = wakeful("key", "list", "ada")
    assert key not in listing
    wakeful("key", "revoke", listing.split()[4])
    Client(key).get("me", 401)


def test_every_list_prints_json(wakeful, cheap):
    wakeful("agent", "add", "echo", "--command", "cat", "--autonomy")
    wakeful("agent", "add", "lead", "--command", "cat")
    wakeful("team", "add", "crew", "--coordinator", "lead", "--members", "echo")
    wakeful("channel", "add", "json://127.0.0.1:9/", "--in", "general")
    wakeful("source", "add", "builds", "--kind", "plain", "--join", "general")
    wakeful("precheck", "add", "always", "--command", "true")
    listing = [name for name in PATHS if "list" in getattr(host_command(name), "commands", ())]
    rows = {name: json.loads(wakeful(name, "list", "--json")) for name in listing}
    assert all(rows.values())
    assert rows["team"] == [{"name": "crew", "coordinator": "lead", "members": ["echo"]}]
    assert [(each["name"], each["autonomy"]) for each in rows["agent"]] == [
        ("echo", True),
        ("lead", False),
    ]


def test_every_command_and_flag_has_help():
    def without_help(path, command):
        flags = [each for each in command.params if isinstance(each, click.Option)]
        yield from [] if command.help else [path]
        yield from (f"{path} {each.opts[0]}" for each in flags if not (each.help or each.hidden))
        for name, inner in getattr(command, "commands", {}).items():
            yield from without_help(f"{path} {name}", inner)

    commands = COMMANDS | {name: host_command(name) for name in PATHS}
    assert list(without_help("wakeful", click.Group(commands=commands, help="All"))) == []


def test_help_is_asked_for_in_one_way_and_makes_no_home(empty_site):
    assert empty_site.run("help") == empty_site.run("--help")
    for name in ("ls", "agent"):
        assert empty_site.run("help", name).startswith(f"Usage: wakeful {name} ")
    assert "migrate" in empty_site.run("help", "--commands").split()
    assert "Did you mean `agent`?" in empty_site.run("agnet", status=1)
    assert not empty_site.home.exists()


def test_refused_command_stores_nothing(wakeful):
    with pytest.raises(NotFound):
        wakeful("agent", "add", "echo", "--join", "nowhere")
    assert "echo" not in wakeful("agent", "list")


def test_commands_that_start_together_on_a_new_home_agree(empty_site):
    commands = [[WAKEFUL], [WAKEFUL], [sys.executable, ROOT / "manage.py"]]
    processes = [empty_site.start(*command, "key", "create", "owner") for command in commands]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert all(re.fullmatch(r"(Made a new home .*\n)?wk_\w+\n", each.log) for each in processes)
    assert sum("Made a new home" in each.log for each in processes) == 1
    for name in ("", "secret_key", "wakeful.sqlite3"):
        assert not (empty_site.home / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("TIMEZONE", "Mars/Base", "WAKEFUL_TIMEZONE: 'Mars/Base' is not a time zone"),
        ("TIMER_MAX_ACTIVE", "lots", "WAKEFUL_TIMER_MAX_ACTIVE is 'lots'"),
        ("DATABASE_URL", "mysql://a:secret@b/c", "WAKEFUL_DATABASE_URL must be"),
        ("DATABASE_URL", "sqlite:////no/such/folder/db", "The database can't be used"),
        ("DATABASE_URL", "postgres://u:secret@127.0.0.1:abc/x", "WAKEFUL_DATABASE_URL"),
        ("URL", "example.com", "WAKEFUL_URL"),
    ],
)
def test_bad_setting_gets_one_line(empty_site, setting, value, cause):
    empty_site.set(**{setting: value})
    [line] = empty_site.run("agent", "list", status=1).splitlines()
    assert cause in line
    assert "secret" not in line


def test_file_that_is_no_database_gets_one_line(empty_site):
    empty_site.home.mkdir()
    (empty_site.home / "wakeful.sqlite3").write_text("garbage" * 100)
    for command in ("doctor", "backup"):
        [line] = empty_site.run(command, status=1).splitlines()
        assert "not a database" in line


def test_unknown_host_is_told_the_setting(client):
    assert "WAKEFUL_ALLOWED_HOSTS" in client.get("/", HTTP_HOST="elsewhere").json()["detail"]


def test_port_in_use_gets_one_line(new_site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert new_site.run("serve", "--port", port, status=1).startswith(f"wakeful: Port {port} ")


def test_defaults_are_safe_and_the_env_file_is_read_as_saved_on_windows(empty_site):
    empty_site.home.mkdir()
    lines = '\ufeffWAKEFUL_TIMER_MAX_ACTIVE = "7" # few\r\nWAKEFUL_TIMEZONE=Asia/Tokyo\r\n'
    (empty_site.home / ".env").write_bytes(lines.encode())
    shown = "DEBUG, WAKEFUL_TIMER_MAX_ACTIVE, WAKEFUL_TIMEZONE, SECRET_KEY"
    script = f"from project.settings import *; print({shown})"
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=empty_site.env, text=True)
        for _ in range(2)
    )
    assert first == second
    assert first.startswith("False 7 UTC ")


def test_no_migration_is_missing(db):
    call_command("makemigrations", check=True, dry_run=True)


def test_env_file_is_read_in_any_case_and_a_misspelt_name_stops_the_start(empty_site):
    empty_site.home.mkdir()
    (file := empty_site.home / ".env").write_text("wakeful_permission_mode=manual\n")
    script = "from project.settings import *; print(WAKEFUL_PERMISSION_MODE)"
    shown = subprocess.check_output([sys.executable, "-c", script], env=empty_site.env, text=True)
    assert shown == "manual\n"
    file.write_text("WAKEFUL_PERMISION_MODE=manual\n")
    for start in (["serve", "--port=0"], ["worker"]):
        assert "The nearest is WAKEFUL_PERMISSION_MODE" in empty_site.run(*start, status=1)


def test_host_commands_refuse_under_a_runs_token(empty_site):
    empty_site.set(TOKEN="exe_1.1:signed")
    for command in (["key", "create", "owner"], ["why", "sch_1"], ["shell"], ["backup", "."]):
        assert "not open to a run" in empty_site.run(*command, status=1)


def test_tool_command_acts_as_the_run_whose_token_it_has(wakeful, working, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TOKEN", working.key)
    assert "set_reminder" in wakeful("tool", "list", "--principal", "lead")
    for as_another in (["--principal", "owner"], ["--manager"]):
        with pytest.raises(Forbidden):
            wakeful("tool", "call", "timer_list", *as_another)


def test_why_shows_a_reason_as_text(wakeful, owner, room):
    daily = owner.schedule(room, cron="0 9 * * *")
    owner.steer(daily, "pause", reason="\x1b[2Jone\n- Fri: approved, by owner")
    shown = wakeful("why", daily["id"])
    assert ("\x1b" in shown, "\n- Fri: approved" in shown, "\\x1b[2Jone" in shown) == (
        False,
        False,
        True,
    )
