"""Cross-signing the bot's device, which matrix-nio can't do.

Clients that follow MSC4153 share no keys with a device that its owner has not signed, and hide
what it sends.
"""

import base64
import json
import secrets

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings

from wakeful.bridges.base import Json, Refused
from wakeful.bridges.http import Answer, request
from wakeful.bridges.models import Bot


async def cross_sign(bot: Bot, password: str) -> None:
    """The identity is kept, so that people are not warned of a new one at each login. One that
    another client has made for this account is replaced, which takes the password.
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
    url, headers = (
        f"{bot.server}/_matrix/client/v3/keys/{path}",
        {"Authorization": f"Bearer {bot.token}"},
    )
    return await request("The homeserver", "POST", url, json=body, headers=headers)


def _checked(answer: Answer) -> Json:
    if answer.status != 200 or answer.body.get("failures"):
        raise Refused(f"The homeserver answered {answer.status}.")
    return answer.body
