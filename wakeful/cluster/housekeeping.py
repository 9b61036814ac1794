"""Short background work, as django-q2 schedules."""

from collections.abc import Callable

from django_q.models import Schedule

from wakeful.notifications.sending import send_due
from wakeful.runs.worktrees import tidy
from wakeful.upkeep.retention import prune

EVERY_MINUTES: dict[Callable[[], int], int] = {send_due: 1, prune: 30, tidy: 5}


def schedule_housekeeping() -> None:
    for job, minutes in EVERY_MINUTES.items():
        values = {"func": f"{job.__module__}.{job.__name__}", "minutes": minutes}
        Schedule.objects.update_or_create(
            name=job.__name__, defaults=values | {"schedule_type": Schedule.MINUTES}
        )
