"""The loop of an agent that pulls: claim a run, keep its lease while it is handled, complete it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from wakeful_client import calls
from wakeful_client.shapes import Result, Run
from wakeful_client.transport import Call, json_of

logger = logging.getLogger("wakeful_client")

Answer = str | Result | None
"""The reply, or a whole result. An exception fails the run."""
Handler = Callable[[Run], Awaitable[Answer]]
Send = Callable[[Call[Any]], Awaitable[httpx2.Response]]

WAIT_SECONDS = 50
"""Under the minute at which many proxies hang up."""
PAUSE_SECONDS = 1
NO_LONGER_OURS = 401, 404, 409


async def work(send: Send, handle: Handler, at_once: int) -> None:
    if at_once < 1:
        raise ValueError("at_once is at least 1.")
    loops = [asyncio.ensure_future(_one_at_a_time(send, handle)) for _ in range(at_once)]
    try:
        await asyncio.gather(*loops)
    finally:
        await _stop(*loops)


async def _one_at_a_time(send: Send, handle: Handler) -> None:
    """It outlasts any outage. A refusal, as of a revoked key, is raised."""
    claim = calls.claim(wait_seconds=WAIT_SECONDS)
    while True:
        answer = await _answered(send, claim)
        for run in claim.read(answer):
            seconds = float(answer.headers["Wakeful-Lease-Seconds"])
            doing = asyncio.ensure_future(_see_through(send, handle, run))
            keeping = asyncio.ensure_future(_keep_lease(send, run, seconds / 4))
            try:
                await asyncio.wait([doing, keeping], return_when=asyncio.FIRST_COMPLETED)
            finally:
                await _stop(doing, keeping)


async def _see_through(send: Send, handle: Handler, run: Run) -> None:
    try:
        answer = await handle(run)
        result = answer if isinstance(answer, dict) else Result(reply=answer or "")
        completed = await _answered(send, calls.complete(run, **result))
        if completed.status_code not in NO_LONGER_OURS:
            json_of(completed)
    except Exception as error:  # The handler's own, or the refusal of a result that is malformed.
        logger.exception("The run %s failed.", run["id"])
        await _answered(send, calls.complete(run, error=repr(error)[:1000]))


async def _keep_lease(send: Send, run: Run, every: float) -> None:
    while True:
        await asyncio.sleep(every)
        if (await _answered(send, calls.renew(run))).status_code in NO_LONGER_OURS:
            logger.warning("The run %s is no longer this worker's.", run["id"])
            return


async def _answered(send: Send, call: Call[Any]) -> httpx2.Response:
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
