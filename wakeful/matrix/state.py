"""How the bridge is doing, for /health and the console."""

from wakeful.matrix.models import Bot, Delivery
from wakeful.words import counted

STATES = ("off", "connected", "down")


def state() -> str:
    bot = Bot.objects.first()
    return "off" if bot is None else "connected" if bot.is_connected else "down"


def complaints() -> list[str]:
    if not (bot := Bot.objects.first()):
        return []
    found = []
    if not bot.is_connected:
        cause = bot.trouble or "Start `wakeful matrix run`."
        found.append(f"The Matrix bridge is down, so wake-ups in rooms wait. {cause}")
    if held := Delivery.objects.filter(status=Delivery.Status.HELD).count():
        found.append(
            f"{counted(held, 'message')} may not have reached Matrix. An operator resends or "
            "drops each in the admin, under Deliveries."
        )
    return found
