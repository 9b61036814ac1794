"""An ACP connection to a running program. It is imported lazily, as the library loads slowly."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from wakeful.runners.acp.offers import Declined, Gone
from wakeful.runners.coding.base import Event, events_in
from wakeful.runners.outcomes import TooMuchOutput
from wakeful.runners.processes import ERROR_TAIL, Program

MOST_MESSAGES, MOST_MEGABYTES, MOST_OTHER_LINES = 500_000, 256, 10_000


class Peer:
    """The connection to one agent. It also serves as the ACP library's transport."""

    def __init__(self, program: Program, handle: Callable[[str, Event], Awaitable[Any]]) -> None:
        """`handle` answers the agent's messages, and returns None for an unknown method.

        If `handle` raises Gone or TooMuchOutput, the pending `request` raises the same error.
        """
        self.program, self.handle = program, handle
        self.unread: deque[Event] = deque()
        self.messages = self.size = self.other_lines = 0
        self.chatter = b""
        self.fault: Exception | None = None
        self.connection = Connection(self._dispatch, self)

    async def greet(self) -> Event:
        """Send `initialize`, offering no files or terminal, so the agent uses its own tools."""
        greeting = await self.request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}
        )
        if greeting.get("protocolVersion") != PROTOCOL_VERSION:
            raise Gone(f"It does not speak version {PROTOCOL_VERSION} of ACP.")
        return greeting

    async def request(self, method: str, **params: object) -> Event:
        try:
            result = await self.connection.send_request(method, params)
        except RequestError as error:
            raise Declined(error.code, str(error), error.data) from None
        except ConnectionError:
            raise self.fault or Gone() from None
        return result if isinstance(result, dict) else {}

    async def notify(self, method: str, **params: object) -> None:
        await self.connection.send_notification(method, params)

    async def send(self, message: Event) -> None:
        self.program.send(message)

    async def receive(self) -> Event | None:
        await asyncio.sleep(0)  # Yield, so that each message is handled before the next is read.
        try:
            while not self.unread and (line := await self.program.read_line()):
                self._take(line)
        except (TooMuchOutput, Gone) as fault:
            self.fault = fault
            return None
        return self.unread.popleft() if self.unread else None

    async def close(self) -> None:
        """Do nothing: the code that started the program also ends it."""

    def _take(self, line: bytes) -> None:
        messages = [e for e in events_in(line) if isinstance(e.get("error", {}), dict)]
        self.unread += messages
        self.messages, self.size = self.messages + len(messages), self.size + len(line)
        if not messages:
            self.chatter = (self.chatter + line)[-ERROR_TAIL:]
            self.other_lines += 1
        if self.other_lines > MOST_OTHER_LINES:
            raise Gone(f"It wrote over {MOST_OTHER_LINES:,} lines that are not ACP.")
        if self.messages > MOST_MESSAGES or self.size > MOST_MEGABYTES * 2**20:
            raise Gone(f"It sent over {MOST_MESSAGES:,} messages, or over {MOST_MEGABYTES} MB.")

    async def _dispatch(self, method: str, params: object, is_a_notification: bool) -> Any:
        try:
            result = await self.handle(method, params if isinstance(params, dict) else {})
        except (TooMuchOutput, Gone) as fault:
            self.fault, result = fault, {}
            await self.connection.close()
        if result is None and not is_a_notification:
            raise RequestError.method_not_found(method)
        return result
