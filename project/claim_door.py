"""A claim that finds no run waits here, where it takes no thread and no connection."""

import asyncio
from functools import cached_property

from project.front_door import Answer, App, Receive, Scope, Send, answer_of, replaying, send_all
from wakeful.cluster.claim_watcher import ClaimWatcher
from wakeful.runs.api.executions import WAIT_HEADER

PATH = "/api/executions/claim"


class ClaimDoor:
    def __init__(self, app: App) -> None:
        self.app, self.closing = app, asyncio.Event()

    @cached_property
    def watcher(self) -> ClaimWatcher:
        """The watcher takes two connections, so it is started only once a worker comes."""
        (watcher := ClaimWatcher()).start()
        return watcher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != PATH:
            await self.app(scope, receive, send)
            return
        request, clock = await receive(), asyncio.get_running_loop().time
        began = clock()
        while True:
            answer = await answer_of(self.app, scope, replaying(request, receive))
            if not (wait := _take_wait(answer)):
                break
            if not await self._wait_for_work(
                int(wait[0]), began + float(wait[1]) - clock(), receive
            ):
                break
        await send_all(send, answer)

    async def _wait_for_work(self, agent_id: int, seconds: float, receive: Receive) -> bool:
        """False at the time-out, and if the worker hangs up: no run is then claimed for it."""
        loop, has_work = asyncio.get_running_loop(), asyncio.Event()
        ends = [asyncio.ensure_future(e) for e in (has_work.wait(), receive(), self.closing.wait())]
        try:
            with self.watcher.watching(agent_id, lambda: loop.call_soon_threadsafe(has_work.set)):
                done, _ = await asyncio.wait(ends, timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            for each in ends:
                each.cancel()
        return done == {ends[0]}


def _take_wait(answer: Answer) -> list[bytes]:
    """The agent's id and the seconds, if the view has asked for a wait."""
    headers, name = answer[0]["headers"], WAIT_HEADER.lower().encode()
    if value := dict(headers).get(name, b""):
        headers.remove((name, value))
    return list(value.split())
