from importlib import import_module

from django.apps import AppConfig


class ClusterConfig(AppConfig):
    name = "wakeful.cluster"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
