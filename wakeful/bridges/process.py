"""A service's bridge, a process. After any trouble it starts over from what is stored.

Several may run. Only the one that has the bot's lease connects, and each send checks that lease.
"""

import asyncio
import logging
import os
import signal
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial
from threading import Event, Thread

from django.db import Error
from django.db.models import Q

from wakeful.bridges import outbox, rooms
from wakeful.bridges.base import Connection, NoAnswer, Refused, Service
from wakeful.bridges.models import Bot
from wakeful.bridges.sender import Sender
from wakeful.db import clock
from wakeful.db.locks import file_lock
from wakeful.db.threads import in_thread
from wakeful.runners.http import close_shared_sessions

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2
LEASE = timedelta(seconds=30)
RENEW_SECONDS = 10


def run_bridge(service: Service, parent: int | None = None) -> None:
    """Until a signal says stop, the parent is gone, or the bot is signed out."""
    # The file's lock proves that the last bridge of this data folder is dead, so its lease is free.
    with file_lock(service.name) as holder, suppress(asyncio.CancelledError):
        asyncio.run(_run(Bridge(service, holder), parent))


async def _run(bridge: "Bridge", parent: int | None) -> None:
    loop, stopping = asyncio.get_running_loop(), Event()
    work = asyncio.create_task(bridge.run())
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, work.cancel)
    on_ring = partial(loop.call_soon_threadsafe, bridge.woken.set)
    notifier = Thread(target=outbox.senders.listen, args=[on_ring, stopping])
    notifier.start()
    try:
        while not work.done() and parent in (None, os.getppid()):
            await asyncio.wait([work], timeout=0.5)
        work.cancel()
        await work
    finally:
        stopping.set()
        notifier.join()


class Bridge:
    def __init__(self, service: Service, holder: str) -> None:
        self.service, self.holder, self.woken = service, holder, asyncio.Event()
        self.its_bot = Bot.objects.filter(pk=service.name)
        self.leased = self.its_bot.filter(holder=holder)
        self.arrived: dict[str, str] = {}
        """The event of each delivery that was sent, while the database has not taken that in."""
        self.patient_until = 0.0

    async def run(self) -> None:
        try:
            await self._keep_connected()
        finally:
            with suppress(Error):
                given_up = {"leased_until": None, "synced_at": None, "trouble": ""}
                await in_thread(partial(self.leased.update, **given_up))
            await close_shared_sessions()

    async def _keep_connected(self) -> None:
        this_task, last_trouble, is_waiting = asyncio.current_task(), "", False
        # A task group that is cancelled just as one of its tasks fails raises only that failure.
        while this_task and not this_task.cancelling():
            try:
                if not (bot := await in_thread(self._take_lease)):
                    return
                if bot.holder == self.holder:
                    is_waiting = False
                    await asyncio.create_task(self._connect(bot))
                elif not is_waiting:
                    is_waiting = True
                    logger.info("Another bridge is running. This one waits for its lease.")
                await asyncio.sleep(PAUSE_SECONDS)
            except Exception as raised:
                error = _first_in(raised)
                if isinstance(error, Error):  # The holder could not renew either, so it goes first.
                    self.patient_until = time.monotonic() + RENEW_SECONDS
                is_expected = isinstance(error, NoAnswer | Refused)
                trouble = str(error) if is_expected else f"It raised {type(error).__name__}."
                if trouble != last_trouble:
                    news = "The %s bridge is down. %s"
                    logger.error(news, self.service.title, trouble, exc_info=not is_expected)
                last_trouble = trouble
                with suppress(Error):
                    await in_thread(partial(self.leased.update, trouble=trouble))
                await asyncio.sleep(error.wait if isinstance(error, NoAnswer) else PAUSE_SECONDS)

    def _take_lease(self) -> Bot | None:
        """Take the lease if it is free, and give the bot in any case."""
        now = clock.checked_now()
        is_free = Q(holder=self.holder) | Q(leased_until=None)
        if time.monotonic() > self.patient_until:
            is_free |= Q(leased_until__lt=now)
        mine = {"holder": self.holder, "leased_until": now + LEASE, "synced_at": None}
        self.its_bot.filter(is_free).update(**mine)
        self.leased.filter(trouble="").update(trouble="It is starting.")
        return self.its_bot.first()

    async def _connect(self, bot: Bot) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_lease())
            async with self.service.connect(bot) as connection:
                await connection.listen(Session(self, connection, tasks).caught_up)

    async def _keep_lease(self) -> None:
        def renew() -> int:
            return self.leased.update(leased_until=clock.checked_now() + LEASE)

        while await in_thread(renew):
            await asyncio.sleep(RENEW_SECONDS)
        raise NoAnswer("Another bridge has taken over, or the bot has been signed in anew.", 0)


class Session:
    """Nothing is sent, and nothing fires in a room, until what was said meanwhile has been read."""

    def __init__(self, bridge: Bridge, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        self.bridge, self.connection, self.tasks = bridge, connection, tasks
        self.bot, self.service, self.noted_at = connection.bot, bridge.service, 0.0

    async def caught_up(self, position: str) -> None:
        is_first = not self.noted_at
        is_stale = time.monotonic() > self.noted_at + RENEW_SECONDS
        if is_first or is_stale or position != self.bot.position:
            self.bot.position, self.noted_at = position, time.monotonic()
            for room_id in await in_thread(self._note):
                await self.connection.leave(room_id)
                await in_thread(partial(rooms.forget_ended, self.service, [room_id]))
        if is_first:
            logger.info("The %s bridge is connected, as %s.", self.service.title, self.bot)
            sender = Sender(self.connection, self.bridge.woken, self.bridge.arrived)
            self.tasks.create_task(sender.run())
        self.bridge.woken.set()

    def _note(self) -> list[str]:
        """Store the position, and give the rooms whose conversations have ended."""
        self.bridge.leased.update(position=self.bot.position, synced_at=clock.now(), trouble="")
        return list(rooms.ended(self.service).values_list("room_id", flat=True))


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
