from importlib import import_module

from django.apps import AppConfig


class WakeupsConfig(AppConfig):
    name = "wakeful.wakeups"
    verbose_name = "Wake-ups"

    def ready(self) -> None:
        for module in ("receivers", "commands", "tools"):
            import_module(f"{self.name}.{module}")
