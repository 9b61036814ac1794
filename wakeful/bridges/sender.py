"""Empties a service's outbox: each room in order, and no room waiting for another."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from wakeful.bridges import outbox, rooms
from wakeful.bridges.base import SERVICES, Connection, Gone, NoAnswer, Refused
from wakeful.bridges.models import Delivery, Room
from wakeful.conversations.models import Execution
from wakeful.db import clock
from wakeful.db.threads import in_thread

IDLE_SECONDS = 4
AT_ONCE = 8
LONGEST_RATE_SECONDS = 60


class Sender:
    def __init__(self, connection: Connection, woken: asyncio.Event, arrived: dict[str, str]):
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
            raise NoAnswer("Its lease has ended, or the bot has been signed in anew.", wait=0)
        running = Execution.objects.running().filter(silent=False).values("conversation")
        busy = Room.objects.filter(service=self.bot.service, conversation__in=running)
        working = busy.values_list("room_id", flat=True) if self.service.typing_seconds else ()
        return outbox.first_of_each_room(self.service), set(working)

    def _start(self, delivery: Delivery, tasks: asyncio.TaskGroup) -> float:
        """Start the delivery if it can go now. Return the seconds until the next look is needed."""
        if not self.connection.can_send_to(delivery.room.room_id):
            return 1
        told = (delivery.try_at - clock.now()).total_seconds()
        if (wait := max(told, self._wait_for_rates(delivery.room_id))) > 0:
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
            if delivery.id not in self.arrived and await in_thread(prepare):
                self.arrived[delivery.id] = await self.connection.send(delivery)
            if event_id := self.arrived.get(delivery.id):
                await in_thread(partial(outbox.acknowledge, delivery, event_id))
                del self.arrived[delivery.id]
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


def _free_at(times: Sequence[float], rates: Sequence[tuple[int, float]]) -> float:
    full = (times[-count] + seconds for count, seconds in rates if len(times) >= count)
    return max(full, default=float("-inf"))
