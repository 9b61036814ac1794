"""Install Wakeful as a user's service: a systemd user unit, or a launchd agent."""

import os
import plistlib
import shlex
import subprocess
import sys
import sysconfig
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from dotenv import set_key
from platformdirs import user_config_path

from wakeful.accounts.models import Agent
from wakeful.errors import Refusal, quote
from wakeful.host import MACOS_FOLDERS, host_variables, read_access, variables_in_file
from wakeful.members.connections import settings_in_shell, variables_for_agents
from wakeful.words import listed

LOCALE = ("LANG", "LC_ALL", "TZ")
RESTART_SECONDS = 5
START_SECONDS = 30


class Manager(ABC):
    """The system's service manager: systemd or launchd."""

    file: Path
    advice: str

    @abstractmethod
    def definition(self, command: list[str], variables: dict[str, str]) -> bytes: ...

    @abstractmethod
    def start(self) -> None:
        """Start or restart the service, and have it start at each login."""

    @abstractmethod
    def stop(self) -> None: ...

    @property
    def stop_seconds(self) -> int:
        """How long a stop may take: long enough for the cluster to drain."""
        return int(settings.WAKEFUL_DRAIN_SECONDS) + 30


class Systemd(Manager):
    def __init__(self) -> None:
        self.file = user_config_path("systemd") / "user" / "wakeful.service"
        self.advice = (
            "Its log: journalctl --user -u wakeful\n"
            "To keep it running while you are logged out: loginctl enable-linger"
        )

    def definition(self, command: list[str], variables: dict[str, str]) -> bytes:
        program, *arguments = map(_unit_word, command)
        lines = [
            "[Unit]",
            "Description=Wakeful, the alarm clock for AI agents",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={program} {' '.join(arguments).replace('$', '$$')}",
            *(f"Environment={_unit_word(f'{name}={value}')}" for name, value in variables.items()),
            "Restart=always",
            f"RestartSec={RESTART_SECONDS}",
            "# Only the server gets SIGTERM. It then stops the cluster, which lets runs finish.",
            "KillMode=mixed",
            "# A run that is killed for its memory must not take the others with it.",
            "OOMPolicy=continue",
            f"TimeoutStopSec={self.stop_seconds}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", self.file.name], ["restart", self.file.name]):
            _run("systemctl", "--user", *words)

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", self.file.name)


class Launchd(Manager):
    label = "local.wakeful"

    def __init__(self) -> None:
        self.file = Path.home() / "Library" / "LaunchAgents" / f"{self.label}.plist"
        self.log, self.domain = settings.WAKEFUL_HOME / "service.log", f"gui/{os.getuid()}"
        self.advice = f"Its log: {self.log}\n{MACOS_FOLDERS}"

    def definition(self, command: list[str], variables: dict[str, str]) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.label,
                "ProgramArguments": command,
                "EnvironmentVariables": variables,
                "KeepAlive": True,
                "RunAtLoad": True,
                "ProcessType": "Interactive",  # Otherwise its timers, CPU and disk are throttled.
                "ExitTimeOut": self.stop_seconds,
                "StandardOutPath": str(self.log),
                "StandardErrorPath": str(self.log),
            }
        )

    def start(self) -> None:
        self.stop()
        _run("launchctl", "bootstrap", self.domain, str(self.file))

    def stop(self) -> None:
        """Unload the service if it is loaded, and wait, since `bootout` returns before it ends."""
        deadline = time.monotonic() + self.stop_seconds
        if self._is_loaded():
            _run("launchctl", "bootout", f"{self.domain}/{self.label}")
        while self._is_loaded() and time.monotonic() < deadline:
            time.sleep(0.5)

    def _is_loaded(self) -> bool:
        try:
            _run("launchctl", "print", f"{self.domain}/{self.label}")
        except Refusal:
            return False
        return True


def install(host: str, port: int) -> Iterator[str]:
    """Install and start the service, yielding a line to print for each step."""
    manager, before = _manager(), read_access(settings.WAKEFUL_HOME)
    command = [sys.executable, "-Pm", "project", "serve", "--host", host, "--port", str(port)]
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    manager.file.touch(0o600)  # A setting may hold the database's password.
    manager.file.write_bytes(manager.definition(command, _variables()))
    yield f"Wrote {manager.file}"
    if saved := _save_variables():
        yield f"Saved {listed(saved)} from this shell in {settings.WAKEFUL_HOME / '.env'}"
    try:
        manager.start()
    except Refusal as refusal:
        raise Refusal(
            f"{refusal.detail} It needs a login session with a service manager, which a container "
            "or `su` may lack. Try again in one, or undo this: wakeful service uninstall"
        ) from None
    yield f"Wakeful now starts at each login, and after a crash.\n{manager.advice}"
    deadline = time.monotonic() + START_SECONDS
    while (access := read_access(settings.WAKEFUL_HOME)) == before or not access:
        if time.monotonic() > deadline:
            raise Refusal(
                f"It has not come up yet. If `wakeful serve` has port {port}, stop that, and the "
                "service takes over. Otherwise its log has the cause."
            )
        time.sleep(0.2)
    yield f"It is at {access.public_url}. For a link to sign in there: wakeful user link me"


def uninstall() -> Iterator[str]:
    if not (manager := _manager()).file.exists():
        yield "The service is not installed, so there is nothing to undo."
        return
    try:
        manager.stop()
    finally:
        manager.file.unlink()
        yield f"Removed {manager.file}. The data in {settings.WAKEFUL_HOME} is kept."


def _manager() -> Manager:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _variables() -> dict[str, str]:
    """Return the service's environment. Its default PATH would lack `claude` and `node`."""
    programs = [agent.command[0] for agent in Agent.objects.active() if agent.command]
    folders = [
        *os.get_exec_path(),
        sysconfig.get_path("scripts"),
        *(str(Path(program).parent) for program in programs),
    ]
    path = os.pathsep.join(dict.fromkeys(f for f in folders if Path(f).is_absolute()))
    locale = {name: value for name, value in host_variables().items() if name in LOCALE}
    return {"WAKEFUL_HOME": str(settings.WAKEFUL_HOME), "PATH": path} | locale | settings_in_shell()


def _save_variables() -> list[str]:
    """Save the shell variables that agents need in `.env`, and return the names that changed."""
    file, in_file = settings.WAKEFUL_HOME / ".env", variables_in_file(settings.WAKEFUL_HOME)
    # These two variables belong to one login session, and would be wrong in the next.
    names = set(variables_for_agents()) - {"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS"}
    new = sorted(name for name in names if in_file.get(name) != os.environ[name])
    for name in new:
        file.touch(0o600)
        set_key(file, name, os.environ[name])
    return new


def _unit_word(text: str) -> str:
    """Quote one word for a systemd unit: in double quotes, with C's escapes, and % doubled."""
    escaped = (f"\\x{ord(c):02x}" if c < " " or c in '"\\\x7f' else c for c in text)
    return '"' + "".join(escaped).replace("%", "%%") + '"'


def _run(*command: str) -> None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Refusal(f"{command[0]} could not start: {error.strerror}.") from None
    if done.returncode:
        raise Refusal(f"`{shlex.join(command)}` failed: {quote(done.stderr.strip(), 300)}")
