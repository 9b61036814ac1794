"""File locks that let one run at a time proceed. The OS releases one when its process dies."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO


def lock_if_free(file: Path) -> IO[str] | None:
    """Take the lock, or return None if it is held. Closing the returned file releases it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    held = file.open("w")
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        held.close()
        return None
    return held


@asynccontextmanager
async def alone_with(file: Path) -> AsyncIterator[None]:
    while not (held := lock_if_free(file)):
        await asyncio.sleep(0.1)
    with held:
        yield
