from wakeful.wakeups.models import Wakeup


class Schedule(Wakeup):
    KIND = "schedule"

    class Meta:
        proxy = True
