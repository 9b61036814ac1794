"""What a service calls a trigger, for the receipt of its run."""

import time

from wakeful.bridges.models import Delivery, Room
from wakeful.bridges.outbox import event_of
from wakeful.conversations.models import Execution

LOOKS, SECONDS_APART = 10, 0.2


def ids_of(run: Execution, *, may_wait: bool) -> dict[str, str | None]:
    """A quick agent can finish before its trigger has reached the room."""
    if not (room := Room.objects.filter(pk=run.conversation_id).first()):
        return {}
    unsent = Delivery.objects.filter(message=run.message_id, status=Delivery.Status.PENDING)
    for _ in range(LOOKS if may_wait else 0):
        if not unsent.exists():
            break
        time.sleep(SECONDS_APART)
    return {
        "service": room.service,
        "service_room_id": room.room_id,
        "service_thread_id": event_of(room.room_id, run.thread_id),
        "service_event_id": event_of(room.room_id, run.message_id),
    }
