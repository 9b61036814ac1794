from benchmarks.contenders.apscheduler import APScheduler
from benchmarks.contenders.wakeful import Wakeful

CONTENDERS = {"wakeful": Wakeful(), "apscheduler": APScheduler()}
