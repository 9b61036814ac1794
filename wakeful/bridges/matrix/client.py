"""matrix-nio, with its errors raised and sorted, and no retries of its own."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

import nio
from aiohttp import ClientError
from django.conf import settings

from wakeful.bridges.base import NoAnswer, Outage, Refused
from wakeful.bridges.models import Bot
from wakeful.errors import quote
from wakeful.runners.connections import new_session

CONFIG = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0, request_timeout=20)


async def answer_to(request: Awaitable[Any]) -> Any:
    try:
        response = await request
    except (ClientError, TimeoutError) as error:
        raise NoAnswer(f"The homeserver can't be reached ({type(error).__name__}).") from None
    if not isinstance(response, nio.ErrorResponse):
        return response
    http = response.transport_response
    reason = f"The homeserver answered {http.status}: {quote(response.message, 200)}."
    if http.status == 429:
        told = http.headers.get("Retry-After", "")
        seconds = int(told) if told.isdecimal() else 5
        wait = (response.retry_after_ms or 1000 * seconds) / 1000
        raise NoAnswer(reason, wait, is_surely_undone=True)
    if http.status == 401:
        raise NoAnswer(f"{reason} Run `wakeful matrix login` again.", 5)
    # Without Matrix's own error code, it is a proxy that speaks.
    raise Refused(reason) if 400 <= http.status < 500 and response.status_code else Outage(reason)


@asynccontextmanager
async def client_for(homeserver: str, user: str = "") -> AsyncIterator[nio.AsyncClient]:
    keys = settings.WAKEFUL_HOME / "matrix"
    keys.mkdir(mode=0o700, exist_ok=True)
    client = nio.AsyncClient(homeserver, user, store_path=str(keys), config=CONFIG)
    client.client_session = new_session(homeserver)
    try:
        yield client
    finally:
        await client.close()


async def sign_in(homeserver: str, user: str, password: str) -> Bot:
    """As a new device, whose keys are published at once so that people can encrypt for it."""
    async with client_for(homeserver, user) as client:
        await answer_to(client.login(password, device_name="Wakeful"))
        await exchange_keys(client)
        who = {"user_id": client.user_id, "name": client.user_id, "device_id": client.device_id}
        return Bot(server=homeserver, token=client.access_token, **who)


async def exchange_keys(client: nio.AsyncClient) -> None:
    if client.should_upload_keys:
        await answer_to(client.keys_upload())
    if client.should_query_keys:
        await answer_to(client.keys_query())
    if client.should_claim_keys:
        await answer_to(client.keys_claim(client.get_users_for_key_claiming()))
    await answer_to(client.send_to_device_messages())
