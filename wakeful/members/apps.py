from django.apps import AppConfig


class MembersConfig(AppConfig):
    name = "wakeful.members"

    def ready(self) -> None:
        # Importing these registers their chat commands and signal receivers.
        from wakeful.members import chat, folders  # noqa: F401
