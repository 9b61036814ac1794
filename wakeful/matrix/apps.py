from django.apps import AppConfig


class MatrixConfig(AppConfig):
    name = "wakeful.matrix"

    def ready(self) -> None:
        from wakeful.conversations.signals import posted
        from wakeful.matrix.gate import RoomGate
        from wakeful.matrix.outbox import queue_deliveries
        from wakeful.wakeups.firing.gates import add_gate

        add_gate(RoomGate())
        posted.connect(queue_deliveries)
