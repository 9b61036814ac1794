"""Wraps matrix-nio: classifies its errors, disables its retries and adds cross-signing.

Clients that follow MSC4153 share no keys with a device that its owner has not signed, and hide its
messages. matrix-nio can't sign a device, so this module does.
"""

import base64
import json
import secrets
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import Any

import nio
from aiohttp import ClientError
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings

from wakeful.bridges.base import Json, NoAnswer, Outage, Refused
from wakeful.bridges.http import Answer, request
from wakeful.bridges.models import Bot
from wakeful.errors import quote
from wakeful.runners.connections import new_session

CONFIG = nio.AsyncClientConfig(max_limit_exceeded=0, max_timeouts=0, request_timeout=20)


async def answer_to(pending: Awaitable[Any]) -> Any:
    try:
        response = await pending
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
    # An error without a Matrix error code comes from a proxy.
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
    """Sign in as a new device, and publish its keys at once so that people can encrypt for it."""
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


async def cross_sign(bot: Bot, password: str) -> None:
    """Sign the bot's device with its cross-signing identity.

    The identity is kept on disk, so that people are not warned of a new one at each login. The
    password is needed to replace an identity that another client has made for this account.
    """
    user = bot.user_id
    master, self_signing = _identity()
    keys = {
        "master_key": _public(master, "master", user),
        "self_signing_key": _signed(_public(self_signing, "self_signing", user), master, user),
    }
    answer = await _post(bot, "device_signing/upload", keys)
    if answer.status == 401:
        login = {"type": "m.login.password", "identifier": {"type": "m.id.user", "user": user}}
        auth = login | {"password": password, "session": answer.body.get("session")}
        answer = await _post(bot, "device_signing/upload", keys | {"auth": auth})
    _checked(answer)
    known = _checked(await _post(bot, "query", {"device_keys": {user: [bot.device_id]}}))
    device = _signed(known["device_keys"][user][bot.device_id], self_signing, user)
    _checked(await _post(bot, "signatures/upload", {user: {bot.device_id: device}}))


def _identity() -> tuple[Ed25519PrivateKey, Ed25519PrivateKey]:
    file = settings.WAKEFUL_HOME / "matrix" / "cross-signing"
    if not file.exists():
        file.write_bytes(secrets.token_bytes(64))
    seeds, load = file.read_bytes(), Ed25519PrivateKey.from_private_bytes
    return load(seeds[:32]), load(seeds[32:])


def _public(key: Ed25519PrivateKey, usage: str, user: str) -> Json:
    return {"user_id": user, "usage": [usage], "keys": {f"ed25519:{_name(key)}": _name(key)}}


def _signed(value: Json, key: Ed25519PrivateKey, user: str) -> Json:
    content = {name: each for name, each in value.items() if name not in ("signatures", "unsigned")}
    canonical = json.dumps(content, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
    signature = _base64(key.sign(canonical.encode()))
    return content | {"signatures": {user: {f"ed25519:{_name(key)}": signature}}}


def _name(key: Ed25519PrivateKey) -> str:
    return _base64(key.public_key().public_bytes_raw())


def _base64(raw: bytes) -> str:
    return base64.b64encode(raw).decode().rstrip("=")


async def _post(bot: Bot, path: str, body: Json) -> Answer:
    url = f"{bot.server}/_matrix/client/v3/keys/{path}"
    headers = {"Authorization": f"Bearer {bot.token}"}
    return await request("The homeserver", "POST", url, json=body, headers=headers)


def _checked(answer: Answer) -> Json:
    if answer.status != 200 or answer.body.get("failures"):
        raise Refused(f"The homeserver answered {answer.status}.")
    return answer.body
