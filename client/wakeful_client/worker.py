"""The loop of a pulling worker: claim a run, renew its lease while it is handled, complete it."""

import asyncio
import logging
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from wakeful_client import calls
from wakeful_client.shapes import Result, Run
from wakeful_client.transport import Call, json_of

logger = logging.getLogger("wakeful_client")

Answer = str | Result | None
"""A handler returns the reply, or a whole result. If it raises, the run fails."""
Handler = Callable[[Run], Awaitable[Answer]]
Send = Callable[[Call[Any]], Awaitable[httpx2.Response]]

WAIT_SECONDS = 50
"""How long a claim waits. Many proxies close a connection after a minute."""
PAUSE_SECONDS = 1
NO_LONGER_OURS = 401, 404, 409
SIGNALS = signal.SIGINT, signal.SIGTERM


async def work(send: Send, handle: Handler, at_once: int) -> None:
    """Handle runs until a cancel or a signal, and then finish those in progress.

    A run that was dropped midway would be retried, and so reach its user twice. A second cancel
    stops those runs too.
    """
    if at_once < 1:
        raise ValueError("at_once is at least 1.")
    in_hand: set[asyncio.Future[None]] = set()
    loops = [asyncio.ensure_future(_one_at_a_time(send, handle, in_hand)) for _ in range(at_once)]
    with _holding_back_signals() as signalled:
        try:
            ended, _ = await asyncio.wait([*loops, signalled], return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
        finally:
            await _stop(*loops)
            await asyncio.gather(*in_hand, return_exceptions=True)


@contextmanager
def _holding_back_signals() -> Iterator["asyncio.Future[None]"]:
    """Defer the first SIGINT or SIGTERM until the block ends, and complete the future on it.

    A second signal takes effect at once. Python lets only the main thread handle signals.
    """
    loop, received = asyncio.get_running_loop(), list[int]()
    signalled: asyncio.Future[None] = loop.create_future()
    is_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in SIGNALS if is_main}
    usual = {n: handler for n, handler in usual.items() if handler not in (None, signal.SIG_IGN)}

    def restore() -> None:
        while usual:
            signal.signal(*usual.popitem())

    def hold_back(number: int, frame: object) -> None:
        restore()
        received.append(number)
        loop.call_soon_threadsafe(signalled.set_result, None)

    for number in usual:
        signal.signal(number, hold_back)
    try:
        yield signalled
    finally:
        restore()
        for each in received:
            signal.raise_signal(each)


async def _one_at_a_time(send: Send, handle: Handler, in_hand: set["asyncio.Future[None]"]) -> None:
    """Claim and handle runs through any outage. Raises on a refusal, such as a revoked key."""
    claim = calls.claim(wait_seconds=WAIT_SECONDS)
    while True:
        answer = await _send_until_answered(send, claim)
        for run in claim.read(answer):
            seconds = float(answer.headers["Wakeful-Lease-Seconds"])
            in_hand.add(holding := asyncio.ensure_future(_hold(send, handle, run, seconds)))
            holding.add_done_callback(in_hand.discard)
            await asyncio.shield(holding)


async def _hold(send: Send, handle: Handler, run: Run, lease_seconds: float) -> None:
    doing = asyncio.ensure_future(_handle_and_complete(send, handle, run))
    keeping = asyncio.ensure_future(_keep_lease(send, run, lease_seconds / 4))
    try:
        await asyncio.wait([doing, keeping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        await _stop(doing, keeping)


async def _handle_and_complete(send: Send, handle: Handler, run: Run) -> None:
    try:
        answer = await handle(run)
        result = answer if isinstance(answer, dict) else Result(reply=answer or "")
        completed = await _send_until_answered(send, calls.complete(run, **result))
        if completed.status_code not in NO_LONGER_OURS:
            json_of(completed)
    except Exception as error:  # The handler raised, or the server refused a malformed result.
        logger.exception("The run %s failed.", run["id"])
        await _send_until_answered(send, calls.complete(run, error=repr(error)[:1000]))


async def _keep_lease(send: Send, run: Run, every: float) -> None:
    while True:
        await asyncio.sleep(every)
        if (await _send_until_answered(send, calls.renew(run))).status_code in NO_LONGER_OURS:
            logger.warning("The run %s is no longer this worker's.", run["id"])
            return


async def _send_until_answered(send: Send, call: Call[Any]) -> httpx2.Response:
    while True:
        try:
            answer = await send(call)
            if answer.status_code < 500 and answer.status_code != 429:
                return answer
            logger.warning("Wakeful answered %d. Trying again.", answer.status_code)
        except httpx2.TransportError as error:
            logger.warning("Wakeful can't be reached (%s). Trying again.", type(error).__name__)
        await asyncio.sleep(PAUSE_SECONDS)


async def _stop(*tasks: "asyncio.Future[None]") -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
