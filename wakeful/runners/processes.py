"""Run a program so that none of its processes outlives a timeout, a stop, or Wakeful itself."""

import asyncio
import json
import os
import signal
import socket
import sys
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wakeful.runners.outcomes import LARGEST_OUTPUT, TooMuchOutput

GUARD = (sys.executable, "-I", str(Path(__file__).with_name("guard.py")))
ERROR_TAIL = 2000
DRAIN_SECONDS = 1
"""How long to read the pipes after the program exits. A daemon that it left may hold them open."""


class GuardKilled(Exception):
    """The guard process was killed, and the program with it, so the result is unknown."""


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    errors: str
    """The end of standard error."""


class Program(SubprocessStreamProtocol):
    """A program that is running as a child of `guard.py`."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader

    def __init__(self, channel: socket.socket, on_errors: Callable[[bytes], None] | None) -> None:
        super().__init__(LARGEST_OUTPUT, asyncio.get_running_loop())
        self.channel, self.on_errors, self.errors = channel, on_errors, b""
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def send(self, message: object) -> None:
        """Write a line of JSON, unless the program has stopped reading."""
        if not self.stdin.is_closing():
            self.stdin.write(json.dumps(message).encode() + b"\n")

    async def read_line(self) -> bytes:
        """Read one line of output, or return empty bytes at the end."""
        try:
            return await self.stdout.readline()
        except ValueError:
            raise TooMuchOutput from None

    async def finish(self) -> Finished:
        """Read the remaining output and the exit status. Raises OSError if it never started."""
        self.stdin.close()
        try:
            await self.stdout.readexactly(LARGEST_OUTPUT + 1)
        except asyncio.IncompleteReadError as end:
            output = end.partial.decode(errors="replace")
        else:
            raise TooMuchOutput
        await self.drained.wait()
        ending = json.loads(await asyncio.get_running_loop().sock_recv(self.channel, 1024) or "{}")
        if not ending:
            raise GuardKilled
        if "errno" in ending:
            raise OSError(ending["errno"], os.strerror(ending["errno"]))
        return Finished(ending["code"], output, self.errors.decode(errors="replace"))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        assert isinstance(transport, asyncio.SubprocessTransport)
        self.transport = transport

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 1 or isinstance(data, str):
            return super().pipe_data_received(fd, data)
        self.errors = (self.errors + data)[-ERROR_TAIL:]
        return self.on_errors(data) if self.on_errors else None

    def process_exited(self) -> None:
        # Kill the group, in case the program killed its guard. macOS gives EPERM if only zombies
        # remain.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.transport.get_pid(), signal.SIGKILL)
        self.exited.set()
        asyncio.get_running_loop().call_later(DRAIN_SECONDS, self.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    def close(self) -> None:
        if self.stdin.transport.get_write_buffer_size():
            self.stdin.transport.abort()
        self.transport.close()


@asynccontextmanager
async def started(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    on_errors: Callable[[bytes], None] | None = None,
) -> AsyncIterator[Program]:
    """Start a program, without a shell. Leaving the block ends all of its processes."""
    loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
    request = {"args": list(arguments), "env": dict(environment), "cwd": str(folder)}
    with ours:
        ours.setblocking(False)
        with theirs:
            _, program = await loop.subprocess_exec(
                lambda: Program(ours, on_errors),
                *(*GUARD, str(theirs.fileno())),
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            await loop.sock_sendall(ours, json.dumps(request).encode() + b"\n")
            yield program
        finally:
            ours.close()
            # Closing the socket tells the guard to clean up. Wait for that, because closing the
            # transport would kill the guard.
            while not program.exited.is_set():
                with suppress(asyncio.CancelledError):
                    await program.exited.wait()
            program.close()
            await program.drained.wait()


async def run_program(
    arguments: Sequence[str],
    text: str,
    environment: Mapping[str, str],
    folder: Path,
    on_errors: Callable[[bytes], None] | None = None,
) -> Finished:
    """Run a program to its end, with `text` on standard input."""
    async with started(arguments, environment, folder, on_errors) as program:
        program.stdin.write(text.encode())
        return await program.finish()
