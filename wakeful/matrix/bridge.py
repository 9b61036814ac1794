"""The bridge's process. After any trouble it starts over from what is stored."""

import asyncio
import logging
import os
import signal
from contextlib import suppress
from functools import partial
from threading import Event, Thread

from django.db import Error, transaction

from wakeful.db.locks import exclusively
from wakeful.db.threads import in_thread
from wakeful.errors import Conflict, Refusal
from wakeful.matrix import outbox
from wakeful.matrix.client import NoAnswer, Refused, client_for, sign_in
from wakeful.matrix.listener import Listener
from wakeful.matrix.models import Bot, Room
from wakeful.matrix.sender import Sender

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 2


def log_in(homeserver: str, user: str, password: str) -> Bot:
    try:
        bot = asyncio.run(sign_in(homeserver, user, password))
    except (NoAnswer, Refused) as error:
        raise Refusal(str(error)) from None
    with transaction.atomic():
        before = Bot.objects.first()
        if before and before.pk != bot.pk and Room.objects.exists():
            raise Conflict(f"{before} is in rooms. Remove it from them before you change the bot.")
        bot.position = before.position if before and before.pk == bot.pk else ""
        Bot.objects.all().delete()
        bot.save()
    return bot


def run_bridge(parent: int | None = None) -> None:
    """Until a signal says stop, or the parent is gone. A second bridge waits for the first."""
    with exclusively("matrix"):
        Bot.objects.update(synced_at=None, trouble="It is starting.")
        with suppress(asyncio.CancelledError):
            asyncio.run(_run(parent))
        Bot.objects.update(synced_at=None, trouble="")


async def _run(parent: int | None) -> None:
    loop, woken, stopping = asyncio.get_running_loop(), asyncio.Event(), Event()
    work = asyncio.create_task(_keep_connected(woken))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, work.cancel)
    on_ring = partial(loop.call_soon_threadsafe, woken.set)
    bell = Thread(target=outbox.senders.listen, args=[on_ring, stopping])
    bell.start()
    try:
        while not work.done() and parent in (None, os.getppid()):
            await asyncio.wait([work], timeout=0.5)
        work.cancel()
        await work
    finally:
        stopping.set()
        bell.join()


async def _keep_connected(woken: asyncio.Event) -> None:
    last_trouble = ""
    while True:
        try:
            await _session(woken)
        except* Exception as group:
            error = group.exceptions[0]
            is_expected = isinstance(error, NoAnswer | Refused)
            trouble = str(error) if is_expected else f"It raised {type(error).__name__}."
            if trouble != last_trouble:
                logger.error("The bridge is down. %s", trouble, exc_info=not is_expected)
            last_trouble = trouble
            with suppress(Error):
                await in_thread(partial(Bot.objects.update, trouble=trouble))
            await asyncio.sleep(error.wait if isinstance(error, NoAnswer) else PAUSE_SECONDS)


async def _session(woken: asyncio.Event) -> None:
    bot = await in_thread(Bot.objects.get)
    async with client_for(bot.homeserver) as client:
        client.restore_login(bot.user_id, bot.device_id, bot.access_token)
        listener = Listener(client, bot)
        await listener.sync(is_first=True)
        logger.info("The bridge is connected, as %s.", bot)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(Sender(client, woken).run())
            while True:
                await listener.sync()
                woken.set()
