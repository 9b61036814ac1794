"""Telling a bad row from a database in trouble, so that one bad row stops no other."""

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
    """Do the work for all the items at once. If it raises, halve them until the item at fault is
    alone, and hand that item to `on_fault`. Work that writes must be atomic.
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
    """Do all of the work, or else none of it and log why. Returns whether it was done."""
    try:
        with transaction.atomic():
            work()
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Left undone")
        return False
    return True


def summary_of(error: BaseException) -> str:
    """The error's type and first line, short enough to show to a person."""
    first_line = Truncator(str(error).partition("\n")[0]).chars(300)
    return f"{type(error).__name__}: {first_line}"
