"""The real command, and a real server."""

import os
import stat
import subprocess
import sys

import pexpect

from tests.support.sites import WAKEFUL


def test_day_in_a_terminal(new_site, tmp_path):
    def on_a_terminal(**variables):
        env = new_site.env | {"TERM": "xterm", "NO_COLOR": ""} | variables
        return pexpect.run(f"{WAKEFUL} ls", env=env, encoding="utf-8", dimensions=(24, 80))

    assert "wakeful serve" in new_site.run("ls", status=1)
    server = new_site.serve("--no-worker")
    assert stat.S_IMODE((new_site.home / "server.json").stat().st_mode) == 0o600
    new_site.run("add", f"daily at 9am {'look ' * 50}", "--name", "look")
    assert "wakeful worker" in new_site.run("status", status=1)
    assert "\x1b[" in on_a_terminal()
    assert "\x1b" not in on_a_terminal(NO_COLOR="1") + new_site.run("ls")
    assert max(map(len, on_a_terminal(NO_COLOR="1").splitlines())) == 80

    asked = {
        "_WAKEFUL_COMPLETE": "bash_complete",
        "COMP_WORDS": "wakeful show l",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output([WAKEFUL], env=new_site.env | asked) == b"plain,look\n"

    key = new_site.run("key", "create", "owner")
    new_site.set(HOME=tmp_path / "elsewhere", URL=f"{new_site.url}/", TOKEN=key)
    assert "look" in new_site.run("ls")
    assert not (tmp_path / "elsewhere").exists()
    server.kill_all()
    assert "wakeful serve" in new_site.run("ls", status=1)


def test_help_puts_the_everyday_commands_first_and_loads_no_django():
    command = [sys.executable, "-X", "importtime", WAKEFUL, "--help"]
    done = subprocess.run(command, env=os.environ, capture_output=True, text=True, check=True)
    assert done.stdout.index(" add ") < done.stdout.index(" pause ") < done.stdout.index(" serve ")
    assert ("wakeful.terminal" in done.stderr, "django" in done.stderr) == (True, False)


def test_mistyped_command_is_told_the_nearest(empty_site):
    assert "Did you mean `logs`?" in empty_site.run("log", status=1)
