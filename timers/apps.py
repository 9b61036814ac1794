from importlib import import_module

from django.apps import AppConfig


class TimersConfig(AppConfig):
    name = "timers"

    def ready(self) -> None:
        for module in ("policy", "receivers"):
            import_module(f"{self.name}.{module}")
