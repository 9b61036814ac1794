from django.apps import AppConfig


class WorkspaceConfig(AppConfig):
    name = "wakeful.workspace"

    def ready(self) -> None:
        from wakeful.workspace import commands  # noqa: F401  They declare themselves.
