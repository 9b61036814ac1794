"""The time. With PostgreSQL it is the database's, so that all hosts agree on it."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from math import inf

from django.conf import settings
from django.db import Error, connection
from django.utils import timezone

CHECK_SECONDS = 60
ROUGH_SECONDS = 0.1
"""A smaller step of the host's clock can wait for the next check. A slower answer is no use."""


@dataclass(frozen=True)
class Skew:
    seconds: float = 0
    checked_at: float = -inf
    booted_at: float = 0
    """By the host's clock, so it moves when that clock is set or the host has slept."""

    @property
    def jump(self) -> float:
        """How far the host's clock has jumped since the last check."""
        seconds = time.time() - time.monotonic() - self.booted_at if self.booted_at else 0
        return seconds if abs(seconds) >= ROUGH_SECONDS else 0

    @property
    def at_present(self) -> float:
        """A jump counts only once the database has confirmed it."""
        return self.seconds - self.jump


skew = Skew()


def now() -> datetime:
    return timezone.now() + timedelta(seconds=skew.at_present)


def checked_now() -> datetime:
    """For deciding what is due: the database's clock may just have been set back."""
    check()
    return now()


def microseconds() -> int:
    return time.time_ns() // 1000 + round(skew.at_present * 1e6)


def check(**signal: object) -> None:
    """Ask the database now and then, and at once if the host's clock has jumped."""
    if connection.vendor != "postgresql" or not settings.FOLLOW_DATABASE_CLOCK:
        return
    global skew
    if time.monotonic() - skew.checked_at < CHECK_SECONDS and not skew.jump:
        return
    with suppress(Error), connection.cursor() as cursor:  # The caller's next query tells of it.
        booted_at, asked = time.time() - time.monotonic(), timezone.now()
        cursor.execute("SELECT clock_timestamp()")
        (its_time,), answered = cursor.fetchone(), timezone.now()
        # Counted from the answer, the error makes this host late, and never early.
        seconds = 0 if asked <= its_time <= answered else (its_time - answered).total_seconds()
        is_exact = abs(answered - asked).total_seconds() < ROUGH_SECONDS
        found = Skew(seconds, time.monotonic() if is_exact else -inf, booted_at)
        skew = skew if found.jump else found
