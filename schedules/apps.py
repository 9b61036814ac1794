from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "schedules"

    def ready(self) -> None:
        from schedules import commands, tools  # noqa: F401  They declare themselves.
        from schedules.hooks import FiredHook, ScheduleRunHooks, prune_receipts
        from schedules.policy import SchedulePolicy
        from wakeful.runs.hooks import HOOKS
        from wakeful.upkeep.retention import forgetting
        from wakeful.wakeups.firing.gates import add_gate
        from wakeful.wakeups.policy import register

        register(SchedulePolicy())
        add_gate(FiredHook())
        forgetting.connect(prune_receipts)
        HOOKS[SchedulePolicy.model.KIND] = ScheduleRunHooks()
