"""Empties the outbox: each room in order, and no room waiting for another."""

import asyncio
import time
from contextlib import suppress
from functools import partial

import nio
from django.utils import timezone

from wakeful.conversations.models import Execution
from wakeful.db.threads import in_thread
from wakeful.matrix import outbox
from wakeful.matrix.client import NoAnswer, Refused, answer_to
from wakeful.matrix.content import event_type
from wakeful.matrix.models import Delivery, Room

IDLE_SECONDS = 5
TYPING_SECONDS = 20
AT_ONCE = 8


class Sender:
    def __init__(self, client: nio.AsyncClient, woken: asyncio.Event) -> None:
        self.client, self.woken = client, woken
        self.busy: set[str] = set()
        self.typing_since: dict[str, float] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self.woken.clear()
                seconds = await self._start_due(tasks)
                await self._show_typing(tasks)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.woken.wait(), seconds)

    async def _start_due(self, tasks: asyncio.TaskGroup) -> float:
        """Gives the seconds until the next look."""
        # Noted before the query, whose rows for these rooms may be stale by its end.
        busy, waits = set(self.busy), [float(IDLE_SECONDS)]
        for delivery in await in_thread(outbox.first_of_each_room):
            room_id, wait = delivery.room.room_id, delivery.try_at - timezone.now()
            if room_id not in self.client.rooms:  # Whether it is encrypted is not known yet.
                waits.append(1)
            elif wait.total_seconds() > 0:
                waits.append(wait.total_seconds())
            elif room_id not in busy and len(self.busy) < AT_ONCE:
                self.busy.add(room_id)
                tasks.create_task(self._deliver(delivery))
        return min(waits)

    async def _deliver(self, delivery: Delivery) -> None:
        try:
            device_id = self.client.device_id
            if await in_thread(partial(outbox.prepare, delivery, device_id, timezone.now())):
                await in_thread(partial(outbox.acknowledge, delivery, await self._send(delivery)))
        except NoAnswer as error:
            await in_thread(partial(outbox.postpone, delivery, error.wait, str(error)))
        except Refused as error:
            await in_thread(partial(outbox.count_refusal, delivery, str(error)))
        self.busy.remove(delivery.room.room_id)
        self.woken.set()

    async def _send(self, delivery: Delivery) -> str:
        request = self.client.room_send(
            *(delivery.room.room_id, event_type(delivery.message), delivery.content),
            tx_id=delivery.transaction_id,
            ignore_unverified_devices=True,
        )
        return str((await answer_to(request)).event_id)

    async def _show_typing(self, tasks: asyncio.TaskGroup) -> None:
        working, now = await in_thread(_rooms_at_work), time.monotonic()
        for room_id in working | self.typing_since.keys():
            if room_id not in working:
                del self.typing_since[room_id]
                tasks.create_task(self._set_typing(room_id, False))
            elif now - self.typing_since.get(room_id, float("-inf")) > TYPING_SECONDS:
                self.typing_since[room_id] = now
                tasks.create_task(self._set_typing(room_id, True))

    async def _set_typing(self, room_id: str, is_typing: bool) -> None:
        with suppress(NoAnswer, Refused):
            await answer_to(self.client.room_typing(room_id, is_typing))


def _rooms_at_work() -> set[str]:
    running = Execution.objects.running().filter(silent=False)
    rooms = Room.objects.filter(conversation__in=running.values("conversation"))
    return set(rooms.values_list("room_id", flat=True))
