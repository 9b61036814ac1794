from wakeful.wakeups.models import Wakeup


class Timer(Wakeup):
    KIND = "timer"

    class Meta:
        proxy = True
