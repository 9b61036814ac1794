"""Gives each process of Wakeful the world's clock, off by its host's skew."""

import mmap
import os
import time
from datetime import UTC, datetime
from pathlib import Path

from django.utils import timezone

with Path(os.environ["CHAOS_CLOCK"]).open("rb") as file:
    OFFSET = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
SKEW, real_time_ns = int(os.environ["CHAOS_SKEW"]), time.time_ns

time.time_ns = lambda: real_time_ns() + (int(OFFSET[:]) + SKEW) * 10**9
time.time = lambda: time.time_ns() / 1e9
timezone.now = lambda: datetime.fromtimestamp(time.time(), UTC)
