import pytest

from wakeful.notifications.sending import send_due


@pytest.fixture
def channel(owner, receiver):
    """Return a function that adds a channel, with its person or conversation as the URL's path."""

    def add(**whose):
        (name,) = whose.values()
        return owner.post("channels", {"url": receiver.url.replace("http", "json") + name, **whose})

    return add


@pytest.fixture
def pushed(receiver):
    """Return a function that sends what is due, and returns what arrived since its last call."""

    def look():
        send_due()
        calls, receiver.calls[:] = list(receiver.calls), []
        return [call.json | {"to": call.path[1:]} for call in calls]

    return look
