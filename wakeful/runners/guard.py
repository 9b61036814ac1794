"""The parent of each program that Wakeful runs. It kills their processes even if Wakeful dies.

This is a script, whose argument is a socket's descriptor. It reads the command from the socket, and
writes back the exit status. If the socket closes first, the run has been cancelled.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

GRACE_SECONDS = 3
"""The time between SIGTERM and SIGKILL."""
PR_SET_CHILD_SUBREAPER = 36

Ending = dict[str, object]


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # Unlike SIG_IGN, a handler is not inherited.
    if sys.platform == "linux":
        # Adopt orphans, so that a process that starts its own session can still be found.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        if ending := _run(channel):
            channel.sendall(json.dumps(ending).encode())
        else:
            _end_descendants()
    finally:
        os.killpg(0, signal.SIGKILL)


def _run(channel: socket.socket) -> Ending | None:
    try:
        program = subprocess.Popen(**json.loads(channel.makefile("rb").readline()))
    except OSError as error:
        return {"errno": error.errno}
    first: SimpleQueue[Ending | None] = SimpleQueue()

    def await_exit() -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == program.pid:
                    first.put({"code": os.waitstatus_to_exitcode(status)})

    def await_close() -> None:
        with suppress(OSError):
            channel.recv(1)
        first.put(None)

    for job in (await_exit, await_close):
        Thread(target=job, daemon=True).start()
    return first.get()


def _end_descendants() -> None:
    import psutil  # noqa: PLC0415  Most runs end by themselves, and need not load it.

    seen: set[psutil.Process] = set()
    kill_at = time.monotonic() + GRACE_SECONDS
    # Another user's process can't be killed, so the wait after SIGKILL is limited too.
    while time.monotonic() < kill_at + GRACE_SECONDS:
        new = set(psutil.Process().children(recursive=True)) - seen
        seen |= new
        living = False
        for process in seen:
            with suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    living = True
                    if time.monotonic() > kill_at:
                        process.kill()
                    elif process in new:
                        process.terminate()
        if not (living or new):
            return
        time.sleep(0.02)


if __name__ == "__main__":
    main()
