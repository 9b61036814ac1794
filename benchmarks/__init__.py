"""Wakeful beside its peers, on one PostgreSQL server. `make bench` runs it."""

import os
import tempfile

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "project.settings"
if "WAKEFUL_BENCH_HOME" not in os.environ:
    HOME = tempfile.TemporaryDirectory(prefix="wakeful-bench-")
    os.environ["WAKEFUL_BENCH_HOME"] = os.environ["WAKEFUL_HOME"] = HOME.name
os.environ |= {"WAKEFUL_TIMEZONE": "UTC", "WAKEFUL_LOG_LEVEL": "error"}
django.setup()
