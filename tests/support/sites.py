"""Real Wakeful processes."""

import os
import random
import re
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import psutil
from django.conf import settings
from django.db import connection

from tests.support.clients import eventually

ROOT = Path(__file__).parents[2]
WAKEFUL = Path(sys.executable).parent / "wakeful"


class Site:
    def __init__(self, folder, **variables):
        self.folder, self.home, self.processes = folder, folder / "home", []
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("WAKEFUL_", "DJANGO"))}
        self.env["PATH"] = f"{WAKEFUL.parent}:{self.env['PATH']}"
        self.set(HOME=self.home, TIMEZONE="UTC", **variables)

    @classmethod
    def on_test_database(cls, folder):
        name = connection.settings_dict["NAME"]
        url = f"sqlite:///{name}"
        if connection.vendor == "postgresql":
            url = urlsplit(os.environ["WAKEFUL_DATABASE_URL"])._replace(path=f"/{name}").geturl()
        return cls(folder, DATABASE_URL=url, SECRET_KEY=settings.SECRET_KEY)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            process.kill_all()
            print(process.log)

    def set(self, **variables):
        self.env |= {f"WAKEFUL_{name}": str(value) for name, value in variables.items()}

    def restore(self, dump):
        self.home.mkdir()
        with closing(sqlite3.connect(self.home / "wakeful.sqlite3")) as database:
            database.executescript(dump.read_text())

    def run(self, *arguments, status=0):
        done = subprocess.run(
            [WAKEFUL, *arguments], env=self.env, cwd=ROOT, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return (done.stderr if status else done.stdout).strip()

    def start(self, *command, **options):
        process = Process(command, self.env, self.folder / f"{len(self.processes)}.log", **options)
        self.processes.append(process)
        return process

    def serve(self, *options):
        process = self.start(WAKEFUL, "serve", "--port=0", *options)
        self.url = process.wait_for(r"Wakeful is at (\S+),")[1]
        wanted = 503 if "--no-worker" in options else 200
        eventually(lambda: self.health() == wanted)
        return process

    def cluster(self):
        process = self.start(sys.executable, ROOT / "manage.py", "qcluster")
        process.wait_for("The cluster is running")
        return process

    def health(self):
        return httpx2.get(f"{self.url}/health", timeout=30).status_code

    def http(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx2.Client(base_url=f"{self.url}/api/", headers=headers, timeout=30)


class Process(subprocess.Popen):
    def __init__(self, command, env, log_path, **options):
        self.log_path = log_path
        with log_path.open("w") as log:
            super().__init__(
                command,
                env=env,
                cwd=ROOT,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **options,
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for(self, pattern):
        def found():
            assert self.poll() is None, self.log
            return re.search(pattern, self.log)

        return eventually(found)

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    def open_files(self):
        return psutil.Process(self.pid).open_files()

    def sockets(self):
        return psutil.Process(self.pid).net_connections()

    def kill_all(self):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        if self.stdin:
            self.stdin.close()


def free_port():
    """Choose a port below those that the system hands out, so that it stays free until used."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
