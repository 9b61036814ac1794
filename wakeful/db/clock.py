"""The current time. On PostgreSQL it follows the database's clock, so that all hosts agree."""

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
"""The tolerance. Smaller clock jumps are ignored, and a slower measurement is repeated."""


@dataclass(frozen=True)
class Skew:
    seconds: float = 0
    checked_at: float = -inf
    booted_at: float = 0
    """The boot time by the host's clock. It shifts when that clock is set or the host sleeps."""

    @property
    def jump(self) -> float:
        """How far the host's clock has jumped since the last check."""
        seconds = time.time() - time.monotonic() - self.booted_at if self.booted_at else 0
        return seconds if abs(seconds) >= ROUGH_SECONDS else 0

    @property
    def at_present(self) -> float:
        """The seconds to add to the host's clock, cancelling any jump since the last check."""
        return self.seconds - self.jump


skew = Skew()


def now() -> datetime:
    return timezone.now() + timedelta(seconds=skew.at_present)


def checked_now() -> datetime:
    """Return the time after a `check`. Use this to decide what is due, since a clock may jump."""
    check()
    return now()


def microseconds() -> int:
    return time.time_ns() // 1000 + round(skew.at_present * 1e6)


def check(**signal: object) -> None:
    """Measure the skew from the database's clock, once a minute or if the host's clock jumps."""
    if connection.vendor != "postgresql" or not settings.FOLLOW_DATABASE_CLOCK:
        return
    global skew
    if time.monotonic() - skew.checked_at < CHECK_SECONDS and not skew.jump:
        return
    # Errors are ignored here, since the caller's next query will report them.
    with suppress(Error), connection.cursor() as cursor:
        booted_at, asked = time.time() - time.monotonic(), timezone.now()
        cursor.execute("SELECT clock_timestamp()")
        (its_time,), answered = cursor.fetchone(), timezone.now()
        # Measure from the reply, so that latency can make this host late but never early.
        seconds = 0 if asked <= its_time <= answered else (its_time - answered).total_seconds()
        is_exact = abs(answered - asked).total_seconds() < ROUGH_SECONDS
        found = Skew(seconds, time.monotonic() if is_exact else -inf, booted_at)
        skew = skew if found.jump else found
