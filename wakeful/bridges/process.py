"""A service's bridge, a process. After any trouble it starts over from what is stored."""

import asyncio
import logging
import os
import signal
import time
from contextlib import suppress
from functools import partial
from threading import Event, Thread

from django.db import Error

from wakeful.bridges import outbox, rooms
from wakeful.bridges.base import SERVICES, Connection, NoAnswer, Refused, Service
from wakeful.bridges.models import Bot
from wakeful.bridges.sender import Sender
from wakeful.db import clock
from wakeful.db.locks import as_the_only_process
from wakeful.db.threads import in_thread
from wakeful.runners.http import close_shared_clients

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2
NOTE_SECONDS = 10


def run_bridge(service: Service, parent: int | None = None) -> None:
    """Until a signal says stop, the parent is gone, or the bot is signed out. A second bridge
    waits for the first.
    """
    its_bot = Bot.objects.filter(pk=service.name)
    with as_the_only_process(service.name):
        its_bot.update(synced_at=None, trouble="It is starting.")
        with suppress(asyncio.CancelledError):
            asyncio.run(_run(service, parent))
        its_bot.update(synced_at=None, trouble="")


async def _run(service: Service, parent: int | None) -> None:
    loop, woken, stopping = asyncio.get_running_loop(), asyncio.Event(), Event()
    work = asyncio.create_task(_keep_connected(service, woken))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, work.cancel)
    on_ring = partial(loop.call_soon_threadsafe, woken.set)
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
        await close_shared_clients()


async def _keep_connected(service: Service, woken: asyncio.Event) -> None:
    its_bot, last_trouble = Bot.objects.filter(pk=service.name), ""
    this_task = asyncio.current_task()
    # A task group that is cancelled just as one of its tasks fails raises only that failure.
    while this_task and not this_task.cancelling():
        try:
            if not (bot := await in_thread(its_bot.first)):
                return
            await asyncio.create_task(_connect(service, bot, woken))
        except Exception as raised:
            error = _first_in(raised)
            is_expected = isinstance(error, NoAnswer | Refused)
            trouble = str(error) if is_expected else f"It raised {type(error).__name__}."
            if trouble != last_trouble:
                news = "The %s bridge is down. %s"
                logger.error(news, service.title, trouble, exc_info=not is_expected)
            last_trouble = trouble
            with suppress(Error):
                await in_thread(partial(its_bot.update, trouble=trouble))
            await asyncio.sleep(error.wait if isinstance(error, NoAnswer) else PAUSE_SECONDS)


async def _connect(service: Service, bot: Bot, woken: asyncio.Event) -> None:
    async with service.connect(bot) as connection, asyncio.TaskGroup() as tasks:
        await connection.listen(Session(connection, tasks, woken).caught_up)


class Session:
    """Nothing is sent, and nothing fires in a room, until what was said meanwhile has been read."""

    def __init__(self, connection: Connection, tasks: asyncio.TaskGroup, woken: asyncio.Event):
        self.connection, self.bot, self.tasks, self.woken = connection, connection.bot, tasks, woken
        self.service, self.noted_at = SERVICES[self.bot.service], 0.0

    async def caught_up(self, position: str) -> None:
        is_first = not self.noted_at
        if (
            is_first
            or position != self.bot.position
            or time.monotonic() > self.noted_at + NOTE_SECONDS
        ):
            self.bot.position, self.noted_at = position, time.monotonic()
            for room_id in await in_thread(self._note):
                await self.connection.leave(room_id)
                await in_thread(partial(rooms.forget_ended, self.service, [room_id]))
        if is_first:
            logger.info("The %s bridge is connected, as %s.", self.service.title, self.bot)
            self.tasks.create_task(Sender(self.connection, self.woken).run())
        self.woken.set()

    def _note(self) -> list[str]:
        """Gives the rooms whose conversations have ended."""
        ours = Bot.objects.filter(pk=self.bot.pk, signed_in_at=self.bot.signed_in_at)
        ours.update(position=self.bot.position, synced_at=clock.now(), trouble="")
        return list(rooms.ended(self.service).values_list("room_id", flat=True))


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
