"""Text ids, generated before the insert so that rows of one batch can refer to each other."""

import itertools
import random
import secrets
from datetime import datetime
from typing import Any, TypeVar

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from wakeful.db import clock

T = TypeVar("T")

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
"""This leaves out i, l, o and u, which are easily misread."""

_LETTERS = ALPHABET.encode() * 8
_counter = itertools.count()

UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}
"""Options for the foreign keys of rows that are written in bulk: no constraint, and no index.

Constraints would be two fifths of the database's work in a burst, and would catch nothing:
principals are never deleted, and other parents only once nothing more can be posted for them.
Django still cascades deletes. Each model declares the indexes that its queries need.
"""


def short_id(prefix: str, length: int = 10) -> str:
    """A random id that is short enough for people to type."""
    return f"{prefix}_{secrets.token_bytes(length).translate(_LETTERS).decode()}"


def ordered_id(prefix: str, after: str = "") -> str:
    """Return an id that sorts by creation time, and by a counter within one microsecond.

    It sorts after the id `after` even if the clock has been set back.
    """
    time = clock.microseconds()
    if last := after[len(prefix) + 1 :][:13]:
        time = max(time, int(last, 16) + 1)
    count = next(_counter) % 16**5
    return f"{prefix}_{time << 44 | count << 24 | random.getrandbits(24):024x}"


def first_id_at(prefix: str, instant: datetime) -> str:
    """Return a bound that sorts between ordered ids made before `instant` and all later ones."""
    return f"{prefix}_{int(instant.timestamp() * 1e6):013x}"


def tidy_id(text: str) -> str:
    return text.strip().strip("`").lower()


class _Bytewise(models.CharField[T, T]):
    """A text column compared byte by byte, which suits ids and is much faster than by locale."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["max_length"] = 32
        super().__init__(*args, **kwargs)

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        # Avoid the spelling "varchar", for which Django adds a second index, for LIKE, to each key.
        return f"character varying({self.max_length})"

    def db_parameters(self, connection: BaseDatabaseWrapper) -> Any:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


class IdField(_Bytewise[str]):
    pass


class OptionalIdField(_Bytewise[str | None]):
    """A nullable column (pass `null=True`) that holds a row's id but is not a foreign key."""
