from importlib import import_module

from django.apps import AppConfig
from django.core.signals import request_started
from django.db.backends.signals import connection_created

from wakeful.db import clock
from wakeful.db.connections import take_turns


class ClusterConfig(AppConfig):
    name = "wakeful.cluster"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
        connection_created.connect(take_turns)
        for signal in (connection_created, request_started):
            signal.connect(clock.check)
