"""Tell a bad row from a database outage, so that one bad row does not block the others."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.utils.text import Truncator

logger = logging.getLogger(__name__)

PROGRAM_LIMIT_EXCEEDED = "54000"

T = TypeVar("T")
R = TypeVar("R")


def is_outage(error: BaseException) -> bool:
    """True if the database itself is in trouble, so that the same work may succeed later."""
    cause = error.__cause__
    # Both drivers also report a value that they can't read or store as an operational error.
    if isinstance(cause, sqlite3.OperationalError):
        return getattr(cause, "sqlite_errorcode", sqlite3.SQLITE_ERROR) != sqlite3.SQLITE_ERROR
    if getattr(cause, "sqlstate", "") == PROGRAM_LIMIT_EXCEEDED:
        return False
    return isinstance(error, OperationalError | InternalError | InterfaceError)


def isolating(
    items: Sequence[T],
    work: Callable[[Sequence[T]], Iterable[R] | None],
    on_fault: Callable[[T, Exception], object],
) -> list[R]:
    """Run `work` on all the items at once, and bisect them if it raises.

    An item that fails alone goes to `on_fault`. An outage is re-raised. `work` must be atomic if it
    writes, since it is retried.
    """
    if not items:
        return []
    try:
        return list(work(items) or ())
    except Exception as error:
        if is_outage(error):
            raise
        if len(items) == 1:
            on_fault(items[0], error)
            return []
    half = len(items) // 2
    return [*isolating(items[:half], work, on_fault), *isolating(items[half:], work, on_fault)]


def if_possible(work: Callable[[], object]) -> bool:
    """Run `work` atomically, and return whether it succeeded. Log any error but an outage."""
    try:
        with transaction.atomic():
            work()
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("A step failed, and was rolled back")
        return False
    return True


def summary_of(error: BaseException) -> str:
    """The error's type and first line, short enough to show to a person."""
    first_line = Truncator(str(error).partition("\n")[0]).chars(300)
    return f"{type(error).__name__}: {first_line}"
