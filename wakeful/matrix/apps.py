from importlib import import_module

from django.apps import AppConfig


class MatrixConfig(AppConfig):
    name = "wakeful.matrix"

    def ready(self) -> None:
        for module in ("receivers", "gate"):
            import_module(f"{self.name}.{module}")
