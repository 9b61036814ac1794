"""The sync and the async client."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import count
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx2

from wakeful_client import calls, worker
from wakeful_client.shapes import Run
from wakeful_client.transport import Call
from wakeful_client.worker import Answer

P = ParamSpec("P")
T = TypeVar("T")


class Client:
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retries: int = 5,
        timeout: float = 30,
    ) -> None:
        """`url` defaults to WAKEFUL_URL, and `key`, which may be a token, to WAKEFUL_TOKEN."""
        url = os.environ.get("WAKEFUL_URL", "http://127.0.0.1:8000") if url is None else url
        key = os.environ.get("WAKEFUL_TOKEN", "") if key is None else key
        if not key.strip():
            raise ValueError("Give a key or a token, or set WAKEFUL_TOKEN.")
        self.url, self._key = url.strip().rstrip("/"), key.strip()
        self.retries, self.timeout = retries, timeout

    @property
    def mcp_url(self) -> str:
        return f"{self.url}/mcp"

    def _arguments(self, call: Call[Any]) -> dict[str, Any]:
        return {
            "method": call.method,
            "url": f"{self.url}/api/{call.path}",
            "params": call.query or None,
            "json": call.body,
            "headers": {"Authorization": f"Bearer {self._key}", **call.headers},
            "timeout": self.timeout + call.waits,
        }

    def _wait(
        self, call: Call[Any], got: httpx2.Response | httpx2.TransportError, tries: int
    ) -> float | None:
        return call.wait_after(got, tries) if tries < self.retries else None


def _response_or_raise(got: httpx2.Response | httpx2.TransportError) -> httpx2.Response:
    if isinstance(got, httpx2.TransportError):
        raise got
    return got


def _blocking(make: Callable[P, Call[T]]) -> Callable[Concatenate["Wakeful", P], T]:
    def method(client: "Wakeful", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = make(*args, **kwargs)
        return call.read(client._send(call))

    return _described(method, make)


def _paged(make: Callable[P, Call[list[T]]]) -> Callable[Concatenate["Wakeful", P], Iterator[T]]:
    def method(client: "Wakeful", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        call: Call[list[T]] | None = make(*args, **kwargs)
        while call:
            yield from call.read(page := client._send(call))
            call = call.after(page)

    return _described(method, make)


def _awaited(
    make: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncWakeful", P], Coroutine[Any, Any, T]]:
    async def method(client: "AsyncWakeful", /, *args: P.args, **kwargs: P.kwargs) -> T:
        call = make(*args, **kwargs)
        return call.read(await client._send(call))

    return _described(method, make)


def _streamed(
    make: Callable[P, Call[list[T]]],
) -> Callable[Concatenate["AsyncWakeful", P], AsyncIterator[T]]:
    async def method(
        client: "AsyncWakeful", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[T]:
        call: Call[list[T]] | None = make(*args, **kwargs)
        while call:
            for each in call.read(page := await client._send(call)):
                yield each
            call = call.after(page)

    return _described(method, make)


def _described(method: T, like: Callable[..., Any]) -> T:
    method.__name__, method.__doc__ = like.__name__, like.__doc__  # type: ignore[attr-defined]
    return method


class Wakeful(Client):
    """The synchronous client. Threads may share one instance."""

    token = _blocking(calls.token)
    erase = _blocking(calls.erase)
    export = _blocking(calls.export)
    report = _blocking(calls.report)
    set_user_budget = _blocking(calls.set_user_budget)
    remind = _blocking(calls.remind)
    remind_many = _blocking(calls.remind_many)
    reminders = _paged(calls.reminders)
    reminder = _blocking(calls.reminder)
    edit = _blocking(calls.edit)
    schedule = _blocking(calls.schedule)
    schedule_many = _blocking(calls.schedule_many)
    wakeups = _paged(calls.wakeups)
    steer = _blocking(calls.steer)
    cancel = _blocking(calls.cancel)
    emit = _blocking(calls.emit)
    claim = _blocking(calls.claim)
    renew = _blocking(calls.renew)
    step = _blocking(calls.step)
    asking = _paged(calls.asking)
    answer = _blocking(calls.answer)
    complete = _blocking(calls.complete)
    request = _blocking(calls.request)

    @cached_property
    def _http(self) -> httpx2.Client:
        return httpx2.Client()

    def work(self, handle: Callable[[Run], Answer], *, at_once: int = 3) -> None:
        """Answer this agent's runs until SIGINT or SIGTERM, and then finish those in progress.

        `handle` is called on other threads.
        """

        async def main(threads: ThreadPoolExecutor) -> None:
            loop = asyncio.get_running_loop()
            async with AsyncWakeful(
                self.url, self._key, retries=self.retries, timeout=self.timeout
            ) as client:
                await client.work(
                    lambda run: loop.run_in_executor(threads, handle, run), at_once=at_once
                )

        # A stopped run's thread can't be interrupted, so keep spare threads for the next runs.
        with ThreadPoolExecutor(4 * at_once) as threads:
            asyncio.run(main(threads))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _send(self, call: Call[Any]) -> httpx2.Response:
        for tries in count():
            got: httpx2.Response | httpx2.TransportError
            try:
                got = self._http.request(**self._arguments(call))
            except httpx2.TransportError as error:
                got = error
            if (seconds := self._wait(call, got, tries)) is None:
                break
            time.sleep(seconds)
        return _response_or_raise(got)


class AsyncWakeful(Client):
    token = _awaited(calls.token)
    erase = _awaited(calls.erase)
    export = _awaited(calls.export)
    report = _awaited(calls.report)
    set_user_budget = _awaited(calls.set_user_budget)
    remind = _awaited(calls.remind)
    remind_many = _awaited(calls.remind_many)
    reminders = _streamed(calls.reminders)
    reminder = _awaited(calls.reminder)
    edit = _awaited(calls.edit)
    schedule = _awaited(calls.schedule)
    schedule_many = _awaited(calls.schedule_many)
    wakeups = _streamed(calls.wakeups)
    steer = _awaited(calls.steer)
    cancel = _awaited(calls.cancel)
    emit = _awaited(calls.emit)
    claim = _awaited(calls.claim)
    renew = _awaited(calls.renew)
    step = _awaited(calls.step)
    asking = _streamed(calls.asking)
    answer = _awaited(calls.answer)
    complete = _awaited(calls.complete)
    request = _awaited(calls.request)

    @cached_property
    def _http(self) -> httpx2.AsyncClient:
        # Each waiting claim holds a connection, and a renewal must never queue behind them.
        return httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None))

    async def work(self, handle: Callable[[Run], Awaitable[Answer]], *, at_once: int = 3) -> None:
        """Answer this agent's runs until cancelled, or until SIGINT or SIGTERM.

        Runs in progress are then finished. `handle` is cancelled only if its run is stopped, or if
        `work` is cancelled a second time.
        """
        await worker.work(self._send, handle, at_once)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def _send(self, call: Call[Any]) -> httpx2.Response:
        for tries in count():
            got: httpx2.Response | httpx2.TransportError
            try:
                got = await self._http.request(**self._arguments(call))
            except httpx2.TransportError as error:
                got = error
            if (seconds := self._wait(call, got, tries)) is None:
                break
            await asyncio.sleep(seconds)
        return _response_or_raise(got)
