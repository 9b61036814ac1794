from django.apps import AppConfig


class MembersConfig(AppConfig):
    name = "wakeful.members"

    def ready(self) -> None:
        from wakeful.members import commands, folders  # noqa: F401  They register themselves.
