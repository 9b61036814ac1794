"""Adding, testing and removing channels, and delivering a notification to one.

Only operators may add a channel, since Apprise can reach any host.
"""

import re
from collections.abc import Callable
from typing import Any

from django.db import transaction

from wakeful.accounts import audit
from wakeful.accounts.addresses import public_url
from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Data, Input, Name, Text, exactly_one
from wakeful.conversations.models import Conversation
from wakeful.conversations.posting import OWNER, About, Severity, notice
from wakeful.db import clock
from wakeful.errors import Conflict, Invalid, NotFound, Undelivered, about, quote
from wakeful.notifications.models import FAILING_AFTER, Channel, Notification
from wakeful.notifications.outbox import announce

CARRIERS: dict[str, Callable[[Notification, str], bool]] = {}
"""The senders for private chats, by URL scheme. Each takes a notification and its footer."""

SPARE = 30
"""Characters reserved for the separators between the title, the text and the footer."""
LEAST_TEXT = 60


def hand_on(notification: Notification, footer: str) -> bool:
    """Send a notification by its channel, and return whether that worked."""
    channel = notification.channel
    if carrier := CARRIERS.get(channel.service):
        return carrier(notification, footer)
    title, body = notification.title, notification.body
    return deliver(channel.url, title, body, footer, notification.severity)


def apprise_for(url: str) -> Any:
    """Return an Apprise object for the URL. It is empty, and so false, if the URL is unknown."""
    # Import lazily: Apprise takes a third of a second to load, and most processes never need it.
    from apprise import Apprise  # noqa: PLC0415

    return Apprise(url)


def deliver(url: str, title: str, text: str, footer: str, severity: str) -> bool:
    """Send through Apprise. Truncate the text so the footer fits, unless the URL asks to split."""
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


class ChannelInput(Input):
    """Send either `person` or `conversation`."""

    person = Name(required=False)
    conversation = Text(
        required=False, help_text="Id or name of the conversation whose alerts go here."
    )
    url = Text(
        max_length=2000, help_text="An Apprise URL, such as `ntfy://TOPIC`. It is never returned."
    )


@transaction.atomic
def add_channel(data: Data) -> Channel:
    values = ChannelInput.read(data)
    field = exactly_one(values, "person", "conversation")
    with about(field):
        shared = Conversation.objects.open().filter(key=None)
        whose = (find_person if field == "person" else shared.find)(values[field])
    if not re.match(r"\w+://", values["url"]) or len(apprise_for(values["url"])) != 1:
        raise Invalid(
            "That is not one URL that Apprise knows. Write it like mailto://… or ntfy://….", "url"
        )
    channel, is_new = Channel.objects.get_or_create(None, url=values["url"], **{field: whose})
    if is_new:
        audit.record("channel", str(channel.pk), "added", after=_facts_of(channel))
    return channel


@transaction.atomic
def remove_channel(channel: Channel) -> None:
    audit.record("channel", str(channel.pk), "removed", before=_facts_of(channel))
    channel.delete()


def find_channel(id: str) -> Channel:
    digits = id.strip()
    found = Channel.objects.filter(pk=int(digits[:18])).first() if digits.isdecimal() else None
    if not found:
        raise NotFound(f"There is no channel {quote(id)}.")
    return found


def try_channel(channel: Channel) -> Channel:
    """Send a test message at once, bypassing the outbox, and raise Undelivered if it fails."""
    if channel.person and not channel.person.is_active:
        raise Conflict("This channel's person has been removed, so it gets nothing. Remove it too.")
    whose = channel.person or channel.conversation
    text = f"This is a test. The alerts for {whose} will come here."
    test = Notification(channel=channel, title="Wakeful: A test", body=text)
    is_sent = hand_on(test, public_url())
    note_attempt(channel, is_sent)
    if not is_sent:
        raise Undelivered(
            f"The test did not get through by {channel}. Check its address and password, and that "
            "this host can reach the service."
        )
    return find_channel(str(channel.pk))


@transaction.atomic
def note_attempt(channel: Channel, has_worked: bool) -> None:
    """Record an attempt. Tell a conversation when its channel keeps failing, and on recovery."""
    now = clock.now()
    stored = Channel.objects.select_for_update(no_key=True).filter(pk=channel.pk).first()
    if not stored:
        return
    was_failing = stored.keeps_failing
    if has_worked:
        stored.failures, stored.failing_since, stored.last_sent_at = 0, None, now
    else:
        stored.failures, stored.failing_since = stored.failures + 1, stored.failing_since or now
    stored.save()
    if stored.conversation_id and stored.keeps_failing != was_failing:
        name = f"The channel {stored.pk} ({stored.service})"
        broken = f"{name} has failed {FAILING_AFTER} times in a row, so alerts may not arrive."
        text = f"{name} works again." if has_worked else broken
        severity = Severity.SUCCESS if has_worked else Severity.FAILURE
        announce([notice(stored.conversation_id, None, text, now, OWNER, About(severity))])


def _facts_of(channel: Channel) -> dict[str, object]:
    whose = "person" if channel.person else "conversation"
    return {whose: str(channel.person or channel.conversation), "service": channel.service}
