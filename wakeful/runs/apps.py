from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "wakeful.runs"

    def ready(self) -> None:
        from wakeful.runs import commands, control, questions  # noqa: F401  They register themselves.
