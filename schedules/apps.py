from importlib import import_module

from django.apps import AppConfig


class SchedulesConfig(AppConfig):
    name = "schedules"

    def ready(self) -> None:
        for module in ("policy", "receivers", "tools", "commands"):
            import_module(f"{self.name}.{module}")
