"""Short background work, as django-q2 schedules."""

from django_q.models import Schedule

EVERY_MINUTES = {"wakeful.notifications.sending.send_due": 1}


def schedule_housekeeping() -> None:
    for function, minutes in EVERY_MINUTES.items():
        values = {"func": function, "schedule_type": Schedule.MINUTES, "minutes": minutes}
        Schedule.objects.update_or_create(name=function.rpartition(".")[2], defaults=values)
