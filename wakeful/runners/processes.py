"""Running a program so that nothing of it outlives the run, or us."""

import asyncio
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wakeful.runners.outcomes import LARGEST_OUTPUT, TooMuchOutput

GUARD = ("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -9 0")
"""Waits for its input to close, as it does even if we are killed, then kills its own group."""
ERROR_TAIL = 2000


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    errors: str
    """The end of standard error."""

    def events(self) -> list[dict[str, Any]]:
        """The JSON objects in its output: one, a list of them, or one a line."""
        for texts in ([self.output], self.output.split("\n")):
            found: list[Any] = []
            for text in texts:
                with suppress(ValueError, RecursionError):
                    found += value if isinstance(value := json.loads(text), list) else [value]
            if found:
                break
        return [each for each in found if isinstance(each, dict)]


async def run_program(
    arguments: Sequence[str], text: str, environment: Mapping[str, str], folder: Path
) -> Finished:
    """Run with `text` on standard input, and no shell. Raises OSError if it can't start."""
    with _process_group() as group, tempfile.TemporaryFile() as stdin:
        stdin.write(text.encode())
        stdin.seek(0)
        transport, watcher = await asyncio.get_running_loop().subprocess_exec(
            _Watcher, *arguments, stdin=stdin, env=environment, cwd=folder, process_group=group
        )
        try:
            await asyncio.wait([watcher.over])
            # What it left in the background would keep the pipes open.
            os.killpg(group, signal.SIGKILL)
            await asyncio.wait([watcher.drained], timeout=1)
        finally:
            transport.close()
    if len(watcher.output) > LARGEST_OUTPUT:
        raise TooMuchOutput
    output, errors = (data.decode(errors="replace") for data in (watcher.output, watcher.errors))
    return Finished(transport.get_returncode() or 0, output, errors)


@contextmanager
def _process_group() -> Iterator[int]:
    with subprocess.Popen(GUARD, stdin=subprocess.PIPE, env={}, process_group=0) as guard:
        try:
            yield guard.pid
        finally:
            os.killpg(guard.pid, signal.SIGKILL)


@dataclass
class _Watcher(asyncio.SubprocessProtocol):
    output: bytearray = field(default_factory=bytearray)
    errors: bytes = b""
    over: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """It has exited, or has written too much."""
    drained: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.errors = (self.errors + data)[-ERROR_TAIL:]
        elif len(self.output) <= LARGEST_OUTPUT:
            self.output += data
        if len(self.output) > LARGEST_OUTPUT:
            self.process_exited()

    def process_exited(self) -> None:
        if not self.over.done():
            self.over.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)
