"""Gives each process of Wakeful the world's clock, off by its host's skew, and stages that raise
for the runs that are marked so.
"""

import mmap
import os
import sys
import time
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import django
from django.utils import timezone

with Path(os.environ["CHAOS_CLOCK"]).open("rb") as file:
    OFFSET = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
SKEW, real_time_ns = int(os.environ["CHAOS_SKEW"]), time.time_ns

time.time_ns = lambda: real_time_ns() + (int(OFFSET[:]) + SKEW) * 10**9
time.time = lambda: time.time_ns() / 1e9
timezone.now = lambda: datetime.fromtimestamp(time.time(), UTC)


def set_up(*arguments, real=django.setup, **options):
    real(*arguments, **options)
    sys.path.append(str(Path(__file__).parents[3]))
    stages = import_module("tests.support.stages")
    for stage, path in stages.STAGES.items():
        module, _, name = path.rpartition(".")
        setattr(import_module(module), name, stages.raising(stage))


django.setup = set_up
