"""The bridge process of one service, which receives messages and sends the outbox.

After any error it reconnects and resumes from the database. Several may run, but only the holder of
the bot's lease connects, and each send checks that lease.
"""

import asyncio
import logging
import os
import signal
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from threading import Event, Thread

from django.db import Error
from django.db.models import Q

from wakeful.bridges import outbox, rooms
from wakeful.bridges.base import SERVICES, Connection, Gone, NoAnswer, Refused, Service
from wakeful.bridges.models import Bot, Delivery, Room
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.db.connections import in_thread
from wakeful.db.locks import file_lock
from wakeful.runners.http import close_shared_sessions

logger = logging.getLogger(__name__)

IDLE_SECONDS = 4
AT_ONCE = 8
LONGEST_RATE_SECONDS = 60
PAUSE_SECONDS = 2
LEASE = timedelta(seconds=30)
RENEW_SECONDS = 10

Arrived = dict[Delivery, str]
"""Deliveries that were sent but are not yet recorded in the database, with their event ids."""


class Sender:
    """Sends the outbox within the rate limits, one delivery at a time in each room."""

    def __init__(self, connection: Connection, woken: asyncio.Event, arrived: Arrived):
        self.arrived = arrived
        self.connection, self.bot, self.woken = connection, connection.bot, woken
        self.service = SERVICES[self.bot.service]
        self.busy: set[str] = set()
        self.sent: deque[tuple[float, str]] = deque()
        self.typing_since: dict[str, float] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self.woken.clear()
                # Copy before the query: a send that ends during it would leave a stale row.
                busy = set(self.busy)
                deliveries, working = await in_thread(self._look)
                waits = [
                    self._start(each, tasks) for each in deliveries if each.room_id not in busy
                ]
                self._show_typing(working, tasks)
                with suppress(TimeoutError):
                    async with asyncio.timeout(min([IDLE_SECONDS, *waits])):
                        await self.woken.wait()

    def _look(self) -> tuple[list[Delivery], set[str]]:
        if not self.bot.while_leased().exists():
            raise NoAnswer("The bridge's lease has ended, or the bot has signed in again.", wait=0)
        running = Execution.objects.running().filter(silent=False).values("conversation")
        busy = Room.objects.filter(service=self.bot.service, conversation__in=running)
        working = busy.values_list("room_id", flat=True) if self.service.typing_seconds else ()
        return outbox.first_of_each_room(self.service), set(working)

    def _start(self, delivery: Delivery, tasks: asyncio.TaskGroup) -> float:
        """Start the delivery if it can go now. Return the seconds until the next check."""
        if not self.connection.can_send_to(delivery.room.room_id):
            return 1
        until_due = (delivery.try_at - clock.now()).total_seconds()
        wait = max(until_due, self._wait_for_rates(delivery.room_id))
        if wait > 0:
            return wait
        if len(self.busy) < AT_ONCE:
            self.busy.add(delivery.room_id)
            self.sent.append((time.monotonic(), delivery.room_id))
            tasks.create_task(self._deliver(delivery))
        return IDLE_SECONDS

    def _wait_for_rates(self, room: str) -> float:
        now = time.monotonic()
        while self.sent and self.sent[0][0] < now - LONGEST_RATE_SECONDS:
            self.sent.popleft()
        here = _free_at([at for at, its in self.sent if its == room], self.service.room_rates)
        return max(here, _free_at([at for at, _ in self.sent], self.service.overall_rates)) - now

    async def _deliver(self, delivery: Delivery) -> None:
        prepare = partial(outbox.prepare, delivery, self.bot, clock.now())
        try:
            if await in_thread(prepare):
                self.arrived[delivery] = await self.connection.send(delivery)
                await _record(delivery, self.arrived)
        except NoAnswer as error:
            await in_thread(partial(outbox.postpone, delivery, error))
        except Refused as error:
            await in_thread(partial(outbox.count_refusal, delivery, str(error)))
            if isinstance(error, Gone):
                await in_thread(partial(rooms.lose, delivery.room))
        self.busy.remove(delivery.room_id)
        self.woken.set()

    def _show_typing(self, working: set[str], tasks: asyncio.TaskGroup) -> None:
        now = time.monotonic()
        for room_id in working | self.typing_since.keys():
            if room_id not in working:
                del self.typing_since[room_id]
                tasks.create_task(self._set_typing(room_id, False))
            elif now - self.typing_since.get(room_id, float("-inf")) > self.service.typing_seconds:
                self.typing_since[room_id] = now
                tasks.create_task(self._set_typing(room_id, True))

    async def _set_typing(self, room_id: str, is_typing: bool) -> None:
        with suppress(NoAnswer, Refused):
            await self.connection.set_typing(room_id, is_typing)


async def _record(delivery: Delivery, arrived: Arrived) -> None:
    await in_thread(partial(outbox.acknowledge, delivery, arrived[delivery]))
    del arrived[delivery]


def _free_at(times: Sequence[float], rates: Sequence[tuple[int, float]]) -> float:
    """Return when the rate limits next allow a send, given the times of earlier sends."""
    full = (times[-count] + seconds for count, seconds in rates if len(times) >= count)
    return max(full, default=float("-inf"))


def run_bridge(service: Service, parent: int | None = None) -> None:
    """Run a bridge until it gets a signal, its parent exits, or the bot is signed out."""
    # Holding the file lock proves that this home's previous bridge is dead, so its lease is free.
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
        self.arrived: Arrived = {}
        self.no_takeover_until = 0.0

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
        # Check for cancellation here: a task group hides it if one of its tasks fails just then.
        while this_task and not this_task.cancelling():
            try:
                bot = await in_thread(self._take_lease)
                if not bot:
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
                # After a database outage, give the holder time to renew before taking its lease.
                if isinstance(error, Error):
                    self.no_takeover_until = time.monotonic() + RENEW_SECONDS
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
        """Take the lease if it is free. Return the bot either way, or None if it is signed out."""
        now = clock.checked_now()
        is_free = Q(holder=self.holder) | Q(leased_until=None)
        if time.monotonic() > self.no_takeover_until:
            is_free |= Q(leased_until__lt=now)
        mine = {"holder": self.holder, "leased_until": now + LEASE, "synced_at": None}
        self.its_bot.filter(is_free).update(**mine)
        self.leased.filter(trouble="").update(trouble="It is starting.")
        return self.its_bot.first()

    async def _connect(self, bot: Bot) -> None:
        # Record these before reading the backlog, which may have replies to them.
        for delivery in list(self.arrived):
            await _record(delivery, self.arrived)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_lease())
            async with self.service.connect(bot) as connection:
                await connection.listen(Session(self, connection, tasks).caught_up)

    async def _keep_lease(self) -> None:
        def renew() -> int:
            return self.leased.update(leased_until=clock.checked_now() + LEASE)

        while await in_thread(renew):
            await asyncio.sleep(RENEW_SECONDS)
        raise NoAnswer("Another bridge has taken over, or the bot has signed in again.", 0)


class Session:
    """Records a connection's progress. Sending and firing wait until it has read the backlog."""

    def __init__(self, bridge: Bridge, connection: Connection, tasks: asyncio.TaskGroup) -> None:
        self.bridge, self.connection, self.tasks = bridge, connection, tasks
        self.bot, self.service, self.noted_at = connection.bot, bridge.service, 0.0

    async def caught_up(self, position: str) -> None:
        is_first = not self.noted_at
        is_stale = time.monotonic() > self.noted_at + RENEW_SECONDS
        if is_first or is_stale or position != self.bot.position:
            self.bot.position, self.noted_at = position, time.monotonic()
            for room_id in await in_thread(self._save_position):
                await self.connection.leave(room_id)
                await in_thread(partial(rooms.forget_ended, self.service, [room_id]))
        if is_first:
            logger.info("The %s bridge is connected, as %s.", self.service.title, self.bot)
            sender = Sender(self.connection, self.bridge.woken, self.bridge.arrived)
            self.tasks.create_task(sender.run())
        self.bridge.woken.set()

    def _save_position(self) -> list[str]:
        """Store the position, and return the ids of the rooms whose conversations have ended."""
        self.bridge.leased.update(position=self.bot.position, synced_at=clock.now(), trouble="")
        return list(rooms.ended(self.service).values_list("room_id", flat=True))


def _first_in(error: BaseException) -> BaseException:
    return _first_in(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
