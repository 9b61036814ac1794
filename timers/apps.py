from django.apps import AppConfig


class TimersConfig(AppConfig):
    name = "timers"

    def ready(self) -> None:
        from timers import tools  # noqa: F401  They declare themselves.
        from timers.policy import TimerPolicy
        from wakeful.wakeups.policy import register

        register(TimerPolicy())
