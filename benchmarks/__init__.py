"""Wakeful beside its peers, on one PostgreSQL server. `make bench` runs it."""

import os
import tempfile

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"
if "BENCH_HOME" not in os.environ:
    HOME = tempfile.TemporaryDirectory(prefix="wakeful-bench-")
    os.environ["BENCH_HOME"] = os.environ["WAKEFUL_HOME"] = HOME.name
os.environ |= {"WAKEFUL_TIMEZONE": "UTC", "WAKEFUL_LOG_LEVEL": "warning", "WAKEFUL_RATE_LIMIT": "0"}
django.setup()
