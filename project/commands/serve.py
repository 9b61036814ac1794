"""`wakeful serve`: the web server, with the cluster and the bridges as its children."""

import errno
import fcntl
import os
import signal
import socket
import sys
from contextlib import ExitStack
from functools import partial
from threading import Thread

import click
import uvicorn
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from wakeful.accounts.addresses import remember_url, sign_in_link
from wakeful.accounts.models import Principal
from wakeful.bridges.base import SERVICES
from wakeful.bridges.setup import SignIns
from wakeful.cluster.sentinel import START_METHOD, run_cluster
from wakeful.cluster.supervision import Fork, supervised
from wakeful.errors import Refusal
from wakeful.host import grant_access, read_access
from wakeful.runs.pausing import pauses_in_lines
from wakeful.upkeep.setup import check_settings_file, open_workspace
from wakeful.words import escaped

EVERY_ADDRESS = ("0.0.0.0", "::")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. 0 picks a free one.",
)
@click.option(
    "--no-worker",
    is_flag=True,
    help="Run only the web server. Start the cluster with `wakeful worker`.",
)
@click.option(
    "--web-processes",
    type=click.IntRange(1, 64),
    default=1,
    show_default=True,
    help="The number of web server processes. Each can use one core.",
)
@click.option("--inherited", type=int, hidden=True)
@click.option("--parent", type=int, hidden=True)
def serve(
    host: str,
    port: int,
    no_worker: bool,
    web_processes: int,
    inherited: int | None,
    parent: int | None,
) -> None:
    """Run the web server and the cluster (the background processes). Ctrl-C stops both."""
    name = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    # uvicorn raises the signal again once it has stopped; the cluster must still be waited for.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    if inherited:
        return _Server(parent).run([socket.socket(fileno=inherited)])
    listener = _listen(host, port)
    open_workspace()
    check_settings_file()
    url = f"http://{name}:{listener.getsockname()[1]}"
    lock = os.open(settings.WAKEFUL_HOME / "serve.lock", os.O_CREAT | os.O_WRONLY, 0o600)
    is_first = _advertise(url, lock)
    _greet(settings.WAKEFUL_URL or url, is_first)
    sign_ins = {name: SignIns(service) for name, service in SERVICES.items()}
    connection.close()  # Requests are served by other threads, with their own connections.
    with ExitStack() as children:
        if not no_worker:
            # A fork saves 35 MB. It is not safe on macOS, nor beside a thread.
            may_fork = START_METHOD == "fork" and is_first
            cluster = Fork(partial(_run_forked, os.getpid(), listener, lock)) if may_fork else None
            children.enter_context(supervised(_child("qcluster"), first=cluster))
        for service, its in sign_ins.items():
            children.enter_context(supervised(_child(service, "run"), its.is_there_a_new_one))
        for _ in range(web_processes - 1):
            another = _child("serve", f"--host={host}", f"--inherited={listener.fileno()}")
            children.enter_context(supervised(another, pass_fds=[listener.fileno()]))
        return _Server().run([listener])


def _run_forked(parent: int, listener: socket.socket, lock: int) -> None:
    """Run the cluster in a fork. It may outlast a killed server, so it closes the port and lock."""
    listener.close()
    os.close(lock)
    run_cluster(parent)


def _advertise(url: str, lock: int) -> bool:
    """Tell agents and commands where the server is, and return True.

    If another server has this home, return False, and take over once that server has stopped.
    """

    def take_over(flags: int) -> None:
        fcntl.flock(lock, flags)
        grant_access(settings.WAKEFUL_HOME, url, remember_url(url))

    try:
        take_over(fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        Thread(target=take_over, args=[fcntl.LOCK_EX], daemon=True).start()
        return False
    return True


class _Server(uvicorn.Server):
    def __init__(self, parent: int | None = None) -> None:
        app = "project.asgi:application"
        super().__init__(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
        self.parent = parent

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self.parent not in (None, os.getppid())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Answer the workers that are waiting for a run, so that they don't delay the shutdown."""
        import_string("project.asgi.claim_door").closing.set()
        await super().shutdown(sockets)


def _child(*command: str) -> list[str]:
    return [sys.executable, "-Pm", "project", *command, f"--parent={os.getpid()}"]


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            last = read_access(settings.WAKEFUL_HOME)
            is_ours = last and last.url.endswith(f":{port}")
            hint = " Wakeful may be running already: see `wakeful status`." if is_ours else ""
            raise Refusal(f"Port {port} is in use. Choose another with --port.{hint}") from None
        raise Refusal(f"Can't listen on {host}:{port}: {error.strerror}.") from None
    # Each connection inherits this option. Without it, a keep-alive reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greet(url: str, is_first: bool) -> None:
    print(f"Wakeful is at {url}, with its data in {settings.WAKEFUL_HOME}")
    if not is_first:
        print("Another server has this home. Agents and commands use that one until it stops.")
    owner = Principal.objects.owner()
    if not owner.has_usable_password():
        print(f"To sign in as {owner.name}, choose a password at {sign_in_link(owner)}")
        print(f"For the API, make a key with: wakeful key create {owner.name}")
    for line in pauses_in_lines():
        print(escaped(line))
    sys.stdout.flush()
