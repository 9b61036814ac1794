"""The status of the bridges, for /health, the console and `wakeful doctor`."""

from django.db.models import Count

from wakeful.bridges.base import SERVICES
from wakeful.bridges.models import Bot, Delivery
from wakeful.words import counted

STATES = ("off", "connected", "down")


def states() -> dict[str, str]:
    signed_in = {
        bot.service: "connected" if bot.is_connected else "down" for bot in Bot.objects.all()
    }
    return dict.fromkeys(SERVICES, "off") | signed_in


def complaints() -> list[str]:
    bots = list(Bot.objects.order_by("service"))
    if not bots:
        return []
    found = [
        f"The {SERVICES[bot.service].title} bridge is down, so wake-ups in its rooms wait. "
        + (bot.trouble or f"Start `wakeful serve`, or `wakeful {bot.service} run`.")
        for bot in bots
        if not bot.is_connected
    ]
    held = Delivery.objects.filter(status=Delivery.Status.HELD).order_by()
    return found + [
        f"{counted(count, 'message')} may not have reached {SERVICES[service].title}. An operator "
        "resends or drops each in the admin, under Deliveries."
        for service, count in held.values_list("room__service").annotate(Count("id"))
    ]
