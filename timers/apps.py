from importlib import import_module

from django.apps import AppConfig


class TimersConfig(AppConfig):
    name = "timers"

    def ready(self) -> None:
        for module in ("policy", "receivers", "tools"):
            import_module(f"{self.name}.{module}")
