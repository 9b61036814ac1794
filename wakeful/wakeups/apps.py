from django.apps import AppConfig


class WakeupsConfig(AppConfig):
    name = "wakeful.wakeups"
    verbose_name = "Wake-ups"

    def ready(self) -> None:
        from wakeful.wakeups.firing.gates import CheckGate, add_gate
        from wakeful.wakeups.interfaces import chat, tools  # noqa: F401  They declare themselves.
        from wakeful.wakeups.operations import zones  # noqa: F401  It listens for a signal.

        add_gate(CheckGate())
