"""`wakeful service`. A script stands in for systemctl and launchctl, and notes what it is told."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from wakeful.errors import Refusal
from wakeful.host import grant_access, variables_in_file
from wakeful.upkeep import service

MANAGER = """#!/bin/sh
echo "$@" >> "$HOME/told"
[ "$1" != print ]
"""


@pytest.fixture
def user(db, tmp_path, monkeypatch, settings):
    """Gives their home folder. Wakeful comes up whenever it is waited for."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl"):
        (programs / name).write_text(MANAGER)
        (programs / name).chmod(0o700)
    (home := tmp_path / 'my "data" 100% $HOME').mkdir()
    settings.WAKEFUL_HOME = home
    monkeypatch.setenv("PATH", f"{programs}:.:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(service.time, "sleep", lambda _: grant_access(home, "", "http://here"))
    monkeypatch.setattr(sys, "platform", "linux")
    return tmp_path


def test_unit_is_installed_again_and_removed(wakeful, user):
    unit = user / ".config/systemd/user/wakeful.service"
    wakeful("service", "install")
    assert "It is at http://here" in wakeful("service", "install", "--port", "8001")
    assert '"--port" "8001"' in unit.read_text()
    assert f'Environment="WAKEFUL_HOME={user}/my \\x22data\\x22 100%% $HOME"' in unit.read_text()
    assert unit.stat().st_mode & 0o077 == 0
    assert "Removed" in wakeful("service", "uninstall")
    assert "nothing to undo" in wakeful("service", "uninstall")
    assert (user / "told").read_text().splitlines()[-3:] == [
        f"--user {verb} wakeful.service" for verb in ("enable", "restart", "disable --now")
    ]


def test_unit_does_not_get_djangos_zone_for_the_hosts(wakeful, user, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")  # Django changes it like this, after the start.
    wakeful("service", "install")
    assert "Tokyo" not in (user / ".config/systemd/user/wakeful.service").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(wakeful, user):
    wakeful("service", "install")
    unit = user / ".config/systemd/user/wakeful.service"
    command = ["systemd-analyze", "--user", "--recursive-errors=no", "verify", unit]
    env = os.environ | {"XDG_RUNTIME_DIR": str(user)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, "wakeful.service" in done.stderr) == (0, False), done.stderr


def test_plist_has_the_home_and_a_path_with_the_agents_programs(
    wakeful, user, agent, monkeypatch, settings
):
    (program := user / "nvm" / "claude").parent.mkdir()
    shutil.copy(user / "bin/launchctl", program)
    agent("coder", str(program), "claude")
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    monkeypatch.setenv("HTTPS_PROXY", "http://ada:it's secret@127.0.0.1:9")
    wakeful("service", "install")
    saved = variables_in_file(settings.WAKEFUL_HOME)
    assert all(saved[name] == os.environ[name] for name in ("ANTHROPIC_API_KEY", "HTTPS_PROXY"))
    assert (settings.WAKEFUL_HOME / ".env").stat().st_mode & 0o077 == 0
    written = (user / "Library/LaunchAgents/local.wakeful.plist").read_bytes()
    plist = plistlib.loads(written)
    variables = plist["EnvironmentVariables"]
    assert (plist["KeepAlive"], plist["RunAtLoad"], b"made-up" in written) == (True, True, False)
    assert variables["WAKEFUL_HOME"] == str(settings.WAKEFUL_HOME)
    assert {str(program.parent), "."} & set(variables["PATH"].split(":")) == {str(program.parent)}
    assert (user / "told").read_text().splitlines()[-1].startswith("bootstrap gui/")


def test_manager_that_refuses_is_quoted(wakeful, user):
    (user / "bin/systemctl").write_text("#!/bin/sh\necho Failed to connect to bus >&2; exit 1")
    with pytest.raises(Refusal, match="Failed to connect to bus"):
        wakeful("service", "install")
