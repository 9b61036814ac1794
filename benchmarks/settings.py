"""The product's settings, with the peers' tables. A peer's own process has none of Wakeful."""

import os

from project.settings import *  # noqa: F403
from project.settings import DATABASES, INSTALLED_APPS

INSTALLED_APPS.append("django_celery_beat")

if "BENCH_PEER" in os.environ:
    INSTALLED_APPS = ["django_q", "django_celery_beat"]
    DATABASES["default"]["CONN_MAX_AGE"] = None
    Q_CLUSTER = {"name": "peer", "orm": "default", "workers": 2, "timeout": 600, "retry": 900}
    Q_CLUSTER |= {"bulk": 50, "poll": 0.05, "save_limit": -1, "recycle": 0, "log_level": "ERROR"}
