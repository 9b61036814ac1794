from django.apps import AppConfig


class BridgesConfig(AppConfig):
    name = "wakeful.bridges"

    def ready(self) -> None:
        from wakeful.bridges import outbox, relays, rooms
        from wakeful.bridges.base import SERVICES
        from wakeful.bridges.matrix.service import MATRIX
        from wakeful.bridges.rooms import RoomGate
        from wakeful.bridges.slack.service import SLACK
        from wakeful.bridges.telegram.service import TELEGRAM
        from wakeful.conversations.signals import mentioning, posted
        from wakeful.notifications.channels import CARRIERS
        from wakeful.wakeups.firing.gates import add_gate

        for service in (MATRIX, TELEGRAM, SLACK):
            SERVICES[service.name] = service
            CARRIERS[service.channel_scheme] = relays.carry
        add_gate(RoomGate())
        posted.connect(outbox.queue_posts)
        posted.connect(relays.relay_answers)
        mentioning.connect(rooms.bring_in)
