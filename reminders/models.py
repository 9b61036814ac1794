from wakeful.wakeups.models import Wakeup


class Reminder(Wakeup):
    KIND = "reminder"

    class Meta:
        proxy = True
