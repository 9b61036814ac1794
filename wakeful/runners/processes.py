"""Running a program so that nothing of it outlives a time-out, a stop, or Wakeful."""

import asyncio
import json
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wakeful.runners.outcomes import LARGEST_OUTPUT, TooMuchOutput

GUARD = (sys.executable, "-I", str(Path(__file__).with_name("guard.py")))
ERROR_TAIL = 2000


class GuardKilled(Exception):
    """The program was ended with it, so how it would have gone is not known."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    errors: str
    """The end of standard error."""


async def run_program(
    arguments: Sequence[str],
    text: str,
    environment: Mapping[str, str],
    folder: Path,
    read_line: Callable[[bytes], None] | None = None,
) -> Finished:
    """Run with `text` on standard input, and no shell. Raises OSError if it can't start.

    With `read_line`, output is handed over as it comes, and only a line's size is limited.
    """
    loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
    request = {"args": list(arguments), "env": dict(environment), "cwd": str(folder)}
    with ours, tempfile.TemporaryFile() as stdin:
        stdin.write(text.encode())
        stdin.seek(0)
        ours.setblocking(False)
        with theirs:
            transport, watcher = await loop.subprocess_exec(
                lambda: _Watcher(read_line),
                *(*GUARD, str(theirs.fileno())),
                stdin=stdin,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            await loop.sock_sendall(ours, json.dumps(request).encode() + b"\n")
            await asyncio.wait([watcher.exited, watcher.full], return_when="FIRST_COMPLETED")
            if watcher.full.done():
                raise TooMuchOutput
            ending = json.loads(await loop.sock_recv(ours, 1024) or "{}")
        finally:
            ours.close()
            await _see_off(transport, watcher)
    if watcher.full.done():
        raise TooMuchOutput
    if not ending:
        raise GuardKilled
    if "errno" in ending:
        raise OSError(ending["errno"], os.strerror(ending["errno"]))
    output, errors = (data.decode(errors="replace") for data in (watcher.output, watcher.errors))
    return Finished(ending["code"], output, errors)


async def _see_off(transport: asyncio.SubprocessTransport, watcher: "_Watcher") -> None:
    """Wait while the guard ends what is left. Closing the transport sooner would kill it."""
    while not watcher.exited.done():
        with suppress(asyncio.CancelledError):
            await asyncio.wait([watcher.exited])
    # The program may have killed its guard. macOS answers EPERM for a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(transport.get_pid(), signal.SIGKILL)
    try:
        await asyncio.wait([watcher.drained], timeout=1)
    finally:
        transport.close()


@dataclass
class _Watcher(asyncio.SubprocessProtocol):
    read_line: Callable[[bytes], None] | None
    output: bytearray = field(default_factory=bytearray)
    errors: bytes = b""
    exited: asyncio.Future[None] = field(default_factory=asyncio.Future)
    full: asyncio.Future[None] = field(default_factory=asyncio.Future)
    drained: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.errors = (self.errors + data)[-ERROR_TAIL:]
        elif not self.full.done():
            self.output += data
            if self.read_line and b"\n" in data:
                *lines, self.output = self.output.split(b"\n")
                for line in lines:
                    self.read_line(bytes(line))
            if len(self.output) > LARGEST_OUTPUT:
                self.full.set_result(None)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1 and self.read_line and self.output and not self.full.done():
            self.read_line(bytes(self.output))

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)
