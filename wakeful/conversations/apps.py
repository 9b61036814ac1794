from importlib import import_module

from django.apps import AppConfig


class ConversationsConfig(AppConfig):
    name = "wakeful.conversations"

    def ready(self) -> None:
        import_module(f"{self.name}.receivers")
