"""Running slow calls together on one event loop, so that none of them holds a thread."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, Generic, TypeVar

from wakeful.runners.http import close_shared_sessions, connections

S = TypeVar("S")
R = TypeVar("R")

LONGEST_TURN_SECONDS = 3


class Calls(Generic[S, R]):
    """The calls under way, each with a subject `S` and later a result `R`. Not thread-safe."""

    def __init__(
        self, on_result: Callable[[], None], on_error: Callable[[S, Exception], R]
    ) -> None:
        """`on_error` turns a call's exception into a result."""
        connections()  # Import aiohttp now, or the first call would be 150 ms late.
        self.under_way: dict[Future[R], S] = {}
        self._on_result, self._on_error = on_result, on_error
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __len__(self) -> int:
        return len(self.under_way)

    def start(self, subject: S, call: Coroutine[Any, Any, R]) -> Future[R]:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        future.add_done_callback(lambda _: self._on_result())
        self.under_way[future] = subject
        return future

    def start_aside(self, call: Coroutine[Any, Any, None]) -> None:
        """Start a call that has no result, and that nothing waits for."""
        asyncio.run_coroutine_threadsafe(call, self._loop)

    def is_responsive(self) -> bool:
        """Return False if something is blocking the event loop, and so every call."""
        turn = asyncio.run_coroutine_threadsafe(asyncio.sleep(0), self._loop)
        return bool(wait([turn], timeout=LONGEST_TURN_SECONDS).done)

    def unanswered(self) -> list[S]:
        return [subject for future, subject in self.under_way.items() if not future.done()]

    def collect(
        self,
        record: Callable[[list[tuple[S, R]]], object],
        must_wait: Callable[[S], bool] = lambda subject: False,
    ) -> None:
        """Pass finished calls to `record`. If that raises, they are kept for the next try."""
        if done := [f for f, of in self.under_way.items() if f.done() and not must_wait(of)]:
            record([(self.under_way[future], self._result_of(future)) for future in done])
            for future in done:
                del self.under_way[future]

    def cancel(self, is_unwanted: Callable[[S], bool]) -> None:
        for future, subject in list(self.under_way.items()):
            if is_unwanted(subject):
                future.cancel()
                del self.under_way[future]

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(_end_other_tasks(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _result_of(self, future: Future[R]) -> R:
        try:
            return future.result()
        except Exception as error:
            return self._on_error(self.under_way[future], error)


async def _end_other_tasks() -> None:
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    await close_shared_sessions()
