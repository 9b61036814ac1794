import pytest

from wakeful.notifications.sending import send_due


@pytest.fixture
def channel(owner, receiver):
    """Adds one, whose path at the receiver is its person's or conversation's name."""

    def add(**whose):
        (name,) = whose.values()
        return owner.post("channels", {"url": receiver.url.replace("http", "json") + name, **whose})

    return add


@pytest.fixture
def pushed(receiver):
    """What has been sent since the last look."""

    def look():
        send_due()
        calls, receiver.calls[:] = list(receiver.calls), []
        return [call.json | {"to": call.path[1:]} for call in calls]

    return look
