"""A developer's machine: an empty HOME, made-up keys, and a network that has only loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pexpect
import psutil
import pyte

from tests.runners.coding.scripted_model import ScriptedModel
from tests.support.clients import PATIENCE, Client, eventually
from tests.support.sites import WAKEFUL, Process
from tests.support.webhooks import Handler, Receiver

HOLD_THE_NETWORK = """
import socket, subprocess
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
assert [name for _, name in socket.if_nameindex()] == ["lo"]
listening, test = socket.create_server(("127.0.0.1", 0)), socket.socket(fileno=0)
socket.send_fds(test, [b"."], [listening.fileno()])
test.recv(1)
"""
URL = "http://127.0.0.1:8000"
CURL = ("curl", "--silent", "--write-out", "%{http_code}")
ROWS, COLUMNS = 60, 160
CLAUDE_STAYS_HOME = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_TELEMETRY": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
}
CODEX_CONFIG = """\
openai_base_url = "{url}v1"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false
"""
OPENCODE_CONFIG = {"autoupdate": False, "share": "disabled"}
GEMINI_SETTINGS = {
    "model": {"name": "gemini-2.5-flash"},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


class KeepAliveHandler(Handler):
    protocol_version = "HTTP/1.1"  # Codex takes no older one's word that there is no WebSocket.


class Laptop:
    """The model answers from the test's process, on a socket that was opened in the namespace."""

    def __init__(self, folder, node_modules, data=None):
        self.home, self.servers = folder / "user", []
        self.channel, theirs = socket.socketpair()
        with theirs:
            command = ["unshare", "--map-root-user", "--net", sys.executable, "-c"]
            self.holder = subprocess.Popen([*command, HOLD_THE_NETWORK], stdin=theirs)
        (descriptor,) = socket.recv_fds(self.channel, 1, 1)[1]
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--net"]
        self.enter.append("--preserve-credentials")
        self.model, self.endpoint = ScriptedModel(), Receiver(socket.socket(fileno=descriptor))
        self.endpoint.answers, self.endpoint.RequestHandlerClass = [self.model], KeepAliveHandler
        self._furnish(folder, Path(node_modules))
        if data:
            shutil.copytree(data, self.home / ".local/share/wakeful")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for server in self.servers:
            server.kill_all()
            print(server.log)
        self.endpoint.server_close()
        network = Path(f"/proc/{self.holder.pid}/ns/net").readlink()
        for process in psutil.process_iter():  # Codex's terminal leaves a daemon behind.
            with suppress(OSError, psutil.Error):
                if Path(f"/proc/{process.pid}/ns/net").readlink() == network:
                    process.kill()
        self.channel.close()
        self.holder.wait()

    def _furnish(self, folder, node_modules):
        programs, temporary = folder / "bin", folder / "tmp"
        for each in (programs, temporary, self.home / ".claude", self.home / ".codex"):
            each.mkdir(parents=True)
        (programs / "claude").symlink_to(next(node_modules.glob("@anthropic-ai/*-linux-*/claude")))
        (programs / "opencode").symlink_to(
            min(node_modules.glob("opencode-linux-*")) / "bin/opencode"
        )
        for name in ("codex", "gemini"):
            (programs / name).symlink_to(node_modules / ".bin" / name)
        (programs / "node").symlink_to(shutil.which("node"))
        (self.home / ".claude/settings.json").write_text(json.dumps({"env": CLAUDE_STAYS_HOME}))
        (self.home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=self.endpoint.url))
        provider = {
            "anthropic": {"options": {"baseURL": f"{self.endpoint.url}v1", "apiKey": "made-up"}}
        }
        opencode = {"model": "anthropic/claude-sonnet-4-5", "provider": provider}
        self.write(".config/opencode/opencode.json", json.dumps(opencode | OPENCODE_CONFIG))
        # OpenCode has been online once. Otherwise it asks npm for this package at each start, under
        # a lock that holds up the next start for a minute if the program is killed meanwhile.
        installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        for folder in (".config/opencode", ".opencode"):
            self.write(f"{folder}/package-lock.json", json.dumps(installed))
            (self.home / folder / "node_modules").mkdir()
        self.write(".gemini/settings.json", json.dumps(GEMINI_SETTINGS))
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.home): "TRUST_FOLDER"}))
        self.env = CLAUDE_STAYS_HOME | {
            "PATH": f"{programs}:{WAKEFUL.parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "ANTHROPIC_BASE_URL": self.endpoint.url,
            "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
            "CODEX_API_KEY": "made-up",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_fetch_retries": "0",
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": self.endpoint.url.rstrip("/"),
            "WAKEFUL_REMINDER_MIN_SECONDS": "1",
        }

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def repository(self, name):
        (folder := self.home / name).mkdir()
        (folder / "README").write_text(name)
        return folder

    def run(self, *command, cwd=None, text="", status=0):
        done = subprocess.run(
            [*self.enter, *command],
            env=self.env,
            cwd=cwd or self.home,
            input=text,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done.stdout + done.stderr

    @contextmanager
    def terminal(self, *command, cwd, until):
        """An interactive program, from the moment that it shows `until`."""
        program, *arguments = [*self.enter, *command]
        env = self.env | {"TERM": "xterm"}
        with pexpect.spawn(program, arguments, cwd=cwd, env=env, dimensions=(ROWS, COLUMNS)) as pty:
            terminal = Terminal(pty)
            terminal.wait_for(until)
            yield terminal
            pty.ptyproc.fileobj.close()  # This hangs up. pexpect would wait only half a second.
            with suppress(AssertionError):
                eventually(lambda: not pty.isalive(), 2)
            pty.kill(signal.SIGKILL), eventually(lambda: not pty.isalive())

    def skip_first_questions(self, folder):
        """Call this before a run starts, since a running Claude Code can undo the change."""
        trusted = {"projects": {str(folder): {"hasTrustDialogAccepted": True}}}
        state = self.home / ".claude.json"
        before = json.loads(state.read_text()) if state.exists() else {}
        state.write_text(json.dumps(before | trusted | {"hasCompletedOnboarding": True}))
        if str(folder) not in (config := self.home / ".codex/config.toml").read_text():
            with config.open("a") as file:
                file.write(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n')
        (self.home / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "made-up"}')

    def serve(self):
        log = self.home.parent / f"{len(self.servers)}.log"
        self.servers.append(Process([*self.enter, WAKEFUL, "serve"], self.env, log))
        self.servers[-1].wait_for("The cluster is running")
        eventually(lambda: "200" in self.run(*CURL, f"{URL}/health", status=None))


class Terminal:
    """What a person sees of a program that draws on the whole screen."""

    def __init__(self, pty):
        self.pty, self.screen, self.has_trusted = pty, pyte.Screen(COLUMNS, ROWS), False
        self.screen.write_process_input = pty.send
        self.screen.report_device_status = self._report_status
        self.screen.select_graphic_rendition = lambda *colours, private=False: None
        self.stream = pyte.ByteStream(self.screen)

    @property
    def text(self):
        return " ".join(" ".join(self.screen.display).split())

    def wait_for(self, words):
        deadline = time.monotonic() + PATIENCE
        while words not in self.text:
            assert time.monotonic() < deadline, self.text
            assert not self.pty.eof(), self.text
            with suppress(pexpect.TIMEOUT, pexpect.EOF):
                self.stream.feed(self.pty.read_nonblocking(65536, 0.2))
            if "Trust all and continue" in self.text and not self.has_trusted:
                self.has_trusted = self.pty.send("\x1b[B\r")

    def say(self, words):
        self.pty.send(words)
        self.wait_for(words)
        time.sleep(0.3)  # Codex takes an Enter that comes at once for part of a paste.
        self.pty.send("\r")

    def _report_status(self, mode, private=False):
        pyte.Screen.report_device_status(self.screen, mode)


class CurlClient(Client):
    """The REST API, from outside the namespace."""

    def __init__(self, laptop, name):
        super().__init__(laptop.run("wakeful", "key", "create", name).split()[0])
        self.laptop = laptop

    def call(self, method, path, body, status, headers=None):
        answer = self.laptop.run(
            *(*CURL, "-X", method, f"{URL}/api/{path}", "-H", f"Authorization: Bearer {self.key}"),
            *(("--json", json.dumps(body)) if body else ()),
        )
        assert answer[-3:] == str(status), answer
        return json.loads(answer[:-3] or "null")


def processes_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process.cmdline()] if process.cwd() == str(folder) else []
    return found
