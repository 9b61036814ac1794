from django.apps import AppConfig


class MembersConfig(AppConfig):
    name = "wakeful.members"

    def ready(self) -> None:
        from wakeful.members import (
            chat,  # noqa: F401  They register themselves.
            folders,  # noqa: F401  They register themselves.
        )
