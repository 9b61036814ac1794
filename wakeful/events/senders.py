"""How each kind of source proves a delivery, names it, and marks a repeat of it."""

import hmac
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from django.utils.crypto import constant_time_compare
from standardwebhooks import Webhook, WebhookVerificationError

from wakeful import exact_json
from wakeful.api.bodies import is_deeper
from wakeful.errors import Invalid, Unauthenticated
from wakeful.events.models import Source

Headers = Mapping[str, str]

DEEPEST = 64


class Delivery(NamedTuple):
    data: Any
    type: object = None
    id: str | None = None
    is_a_ping: bool = False


def from_github(secret: str, headers: Headers, body: bytes) -> Delivery:
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    _check(constant_time_compare(headers.get("X-Hub-Signature-256", ""), expected), "signature")
    if body.startswith(b"payload="):  # GitHub's default content type is a form.
        body = parse_qs(body.decode("latin-1"), True)["payload"][0].encode()
    kind = headers.get("X-GitHub-Event")
    return Delivery(_read(body), kind, headers.get("X-GitHub-Delivery"), kind == "ping")


def from_gitlab(secret: str, headers: Headers, body: bytes) -> Delivery:
    _check(constant_time_compare(headers.get("X-Gitlab-Token", ""), secret), "token")
    data, named = _read(body), headers.get("X-Gitlab-Event", "").removesuffix(" Hook")
    return Delivery(data, _field(data, "object_kind") or named, _id_in(headers))


def from_standard(secret: str, headers: Headers, body: bytes) -> Delivery:
    try:
        Webhook(secret).verify(body, dict(headers))
    except json.JSONDecodeError:
        pass  # It reads the body only once the signature is right. `_read` names the fault.
    except (WebhookVerificationError, ValueError, OverflowError, RecursionError):
        _check(False, "signature or timestamp")
    data = _read(body)
    return Delivery(data, _field(data, "type"), headers.get("webhook-id"))


def from_anyone(secret: str, headers: Headers, body: bytes) -> Delivery:
    """The secret address is all the proof that there is."""
    return Delivery(_read(body), None, _id_in(headers))


SENDERS: dict[str, Callable[[str, Headers, bytes], Delivery]] = {
    Source.Kind.GITHUB: from_github,
    Source.Kind.GITLAB: from_gitlab,
    Source.Kind.STANDARD: from_standard,
    Source.Kind.PLAIN: from_anyone,
}


def name_of(source: Source, delivery: Delivery) -> str:
    """A type that has other characters than a name may is bent to fit, not refused."""
    type = delivery.type if isinstance(delivery.type, str) else ""
    word = re.sub(r"[^\w.:/-]+", "_", type[:100].strip().lower())
    return f"{source.name}.{word}" if word else source.name


def _check(is_right: bool, what: str) -> None:
    if not is_right:
        raise Unauthenticated(f"Its {what} is missing or wrong. Use this source's own secret.")


def _read(body: bytes) -> Any:
    """More lenient than REST: a stranger can't be asked to send it again without a repeated key."""
    too_deep = Invalid(f"The JSON is nested too deeply: the limit is {DEEPEST} levels.")
    try:
        data = exact_json.loads(body) if body.strip() else {}
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {str(error)[:200]}.") from None
    if is_deeper(data, DEEPEST):
        raise too_deep
    return data


def _field(data: Any, name: str) -> object:
    return data.get(name) if isinstance(data, dict) else None


def _id_in(headers: Headers) -> str | None:
    return headers.get("Idempotency-Key") or headers.get("webhook-id")
