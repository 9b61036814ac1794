"""Taking secrets out of text, before it is stored, logged, posted or pushed."""

import json
import re
from collections.abc import Mapping
from urllib.parse import quote

PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)(?!\d*[?#])[^\s/]{1,300}@")
SHORTEST_PIECE = 10
"""An error that was cut to length may hold the start or the end of a secret, without the rest."""


def without_passwords(text: str) -> str:
    """Mask the password of each address, as in https://bob:***@example.com."""
    return PASSWORD.sub(r"\1***@", text)


def without_secrets(text: str, secrets: Mapping[str, str], may_be_cut: bool = False) -> str:
    """Put each secret's name in place of its value, and mask passwords in addresses."""
    names = {form: name for name, value in secrets.items() for form in _forms_of(value)}
    if may_be_cut:
        names |= {piece: name for name, value in secrets.items() for piece in _ends_in(value, text)}
    if found := sorted((form for form in names if form in text), key=len, reverse=True):
        text = re.sub("|".join(map(re.escape, found)), lambda m: f"[{names[m[0]]}]", text)
    return without_passwords(text)


def _forms_of(value: str) -> set[str]:
    """List the ways in which programs print a value: escaped, or line by line."""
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
