from importlib import import_module

from django.apps import AppConfig


class RemindersConfig(AppConfig):
    name = "reminders"

    def ready(self) -> None:
        for module in ("policy", "receivers", "tools"):
            import_module(f"{self.name}.{module}")
