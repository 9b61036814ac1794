"""Handing a notification to Apprise, in a size that its service takes, or to a bridge."""

from collections.abc import Callable
from typing import Any

from wakeful.notifications.models import Notification

CARRIERS: dict[str, Callable[[Notification, str], bool]] = {}
"""By the scheme of a channel that is a private chat. Each takes a notification and its footer."""

SPARE = 30
"""For what joins the title, the text and the footer."""
LEAST_TEXT = 60


def hand_on(notification: Notification, footer: str) -> bool:
    channel, what = notification.channel, (notification.title, notification.body, footer)
    if carrier := CARRIERS.get(channel.service):
        return carrier(notification, footer)
    return deliver(channel.url, *what, notification.severity)


def apprise_for(url: str) -> Any:
    """Empty, and so false, if the URL is none of Apprise's."""
    # Loaded when first needed: it takes a third of a second, and most processes never need it.
    from apprise import Apprise  # noqa: PLC0415

    return Apprise(url)


def deliver(url: str, title: str, text: str, footer: str, severity: str) -> bool:
    """Unless the URL asks to have it split, the text is cut to leave room for the footer."""
    from apprise import OverflowMode  # noqa: PLC0415

    services = apprise_for(url)
    for service in (each for each in services if each.overflow_mode != OverflowMode.SPLIT):
        service.overflow_mode = OverflowMode.TRUNCATE
        shares_the_body = service.overflow_amalgamate_title or not service.title_maxlen
        room = service.body_maxlen - SPARE - (len(title) if shares_the_body else 0)
        if len(text) + len(footer) > room:
            footer = footer if len(footer) < room / 2 else footer.rpartition("\n")[2]
            text = text[: max(room - len(footer), LEAST_TEXT)] + "…"
    body = f"{text}\n\n{footer}".strip()
    return bool(services.notify(body, title, severity, body_format="text"))
