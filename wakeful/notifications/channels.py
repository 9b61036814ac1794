"""Setting where a person is reached. That is for operators: Apprise can reach any host."""

from typing import Any

from wakeful.accounts.principals import find_person
from wakeful.api.inputs import Data, Input, Name, Text
from wakeful.errors import Invalid, about
from wakeful.notifications.models import Channel


class ChannelInput(Input):
    person = Name()
    url = Text(max_length=2000, help_text="An Apprise URL, such as `ntfy://TOPIC`. Never shown.")


def add_channel(data: Data) -> Channel:
    values = ChannelInput.read(data)
    with about("person"):
        person = find_person(values["person"])
    if not apprise_for(values["url"]):
        raise Invalid("Apprise knows no such URL. Write it like mailto://… or ntfy://….", "url")
    return Channel.objects.get_or_create(person=person, url=values["url"])[0]


def apprise_for(url: str) -> Any:
    """Empty, and so false, if the URL is none of Apprise's."""
    # Loaded when first needed: it takes a third of a second, and most processes never need it.
    from apprise import Apprise  # noqa: PLC0415

    return Apprise(url)
