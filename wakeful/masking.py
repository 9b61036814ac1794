"""Mask secrets in text before it is stored, logged, posted or pushed."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote

MASK = "***"
PASSWORD = re.compile(
    r"""
    (?P<user>://[^\s/:\[?#]*:)
    (?!\d{1,5}[/?#,;)])             # Such digits are a port.
    (?P<password>
        \*\*\*
        | [^\s/?#,]+                # A password may hold an @, so the host follows the last.
        | (?:(?!://)[^\s@])+        # People also paste one with a slash, and don't escape it.
    )@
    (?=(?P<host>\[[\w:.%]*\]|(?:[\w.-]{0,250}\w)?))
    """,
    re.VERBOSE,
)
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|PW|CREDENTIAL|AUTH", re.IGNORECASE)
TOKEN = re.compile(r"(?<![\w+-])(?=[\w+-]*\d)[\w+-]{16,}|(?<=\w=)[^\s&]+")
"""Matches what may be a token: a long word with a digit in it, or the value of `name=value`."""
SHORTEST_PIECE = 10
"""The shortest fragment of a secret that is masked. A truncated error may hold only one end."""

Passwords = dict[str, list[str]]
"""Maps a user and host to the passwords that a text's URLs give for them, in order."""


def without_passwords(text: str) -> str:
    """Mask the password in each URL, as in https://bob:***@example.com."""
    return PASSWORD.sub(rf"\g<user>{MASK}@", text)


def without_plain_passwords(text: str) -> str:
    """Mask only passwords without shell syntax, so that an approver sees the whole command."""

    def mask(found: re.Match[str]) -> str:
        is_plain = re.fullmatch(r"[\w.%~+=-]+", found["password"])
        return f"{found['user']}{MASK}@" if is_plain else found[0]

    return PASSWORD.sub(mask, text)


def passwords_in(text: str) -> Passwords:
    """Collect the passwords of a text's URLs. One that is already masked is collected as `***`."""
    passwords: Passwords = {}
    for found in PASSWORD.finditer(text):
        passwords.setdefault(found["user"] + found["host"], []).append(found["password"])
    return passwords


def with_passwords(text: str, passwords: Passwords | None) -> str:
    """Restore masked passwords, each only in a URL with the same user and host.

    If an account had several passwords and some of its URLs are gone, none is restored, because it
    is unclear which is meant.
    """
    if not passwords:
        return text
    present, seen = passwords_in(text), Counter[str]()

    def restored(found: re.Match[str]) -> str:
        account = found["user"] + found["host"]
        seen[account] += 1
        known = passwords.get(account, [])
        is_unclear = len(present[account]) < len(known) and len(set(known)) > 1
        if not known or is_unclear or found["password"] != MASK:
            return found[0]
        return f"{found['user']}{known[: seen[account]][-1]}@"

    return PASSWORD.sub(restored, text)


def without_secrets(text: str, secrets: Mapping[str, str], may_be_cut: bool = False) -> str:
    """Replace each secret's value with its name. With `may_be_cut`, also its start or its end."""
    names = {form: name for name, value in secrets.items() for form in _forms_of(value)}
    if may_be_cut:
        names |= {piece: name for name, value in secrets.items() for piece in _ends_in(value, text)}
    found = sorted((form for form in names if form in text), key=len, reverse=True)
    if found:
        text = re.sub("|".join(map(re.escape, found)), lambda m: f"[{names[m[0]]}]", text)
    return text


def data_without_secrets(data: Any, secrets: Mapping[str, str]) -> Any:
    """Mask the secrets in each string of a JSON value, but keep the passwords in URLs."""

    def mask(text: str) -> str:
        return with_passwords(without_secrets(without_passwords(text), secrets), passwords_in(text))

    return map_strings(data, mask)


def data_without_tokens(text: str) -> Any:
    """Parse JSON, and mask what is likely to be a secret by its name or by its form."""

    def by_name(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: MASK if SECRET_NAME.search(name) else each for name, each in fields.items()}

    data = json.loads(text, object_hook=by_name)
    return map_strings(data, lambda each: TOKEN.sub(MASK, without_passwords(each)))


def map_strings(data: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to each string of a JSON value, leaving its keys as they are."""
    if isinstance(data, dict):
        return {name: map_strings(value, change) for name, value in data.items()}
    if isinstance(data, list):
        return [map_strings(value, change) for value in data]
    return change(data) if isinstance(data, str) else data


@lru_cache(maxsize=256)
def _forms_of(value: str) -> set[str]:
    """List the forms in which a program may print a value: plain, escaped, or line by line."""
    escaped = quote(value, safe=""), json.dumps(value)[1:-1], repr(value)[1:-1]
    lines = (line for line in value.splitlines() if len(line) >= SHORTEST_PIECE)
    return {value, *escaped, value.replace("'", "'\\''"), *lines} - {""}


def _ends_in(value: str, text: str) -> list[str]:
    ends = _longest_start_in(value, text), _longest_start_in(value[::-1], text[::-1])[::-1]
    return [end for end in ends if len(end) >= SHORTEST_PIECE]


def _longest_start_in(value: str, text: str) -> str:
    length = SHORTEST_PIECE
    while length < len(value) and value[: length + 1] in text:
        length += 1
    return value[:length]
