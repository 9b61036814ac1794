import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from standardwebhooks import Webhook

from tests.support.webhooks import HANG, HANG_UP, Answer
from wakeful.runners.outcomes import Deferred, Failed, Lost, Reply, Unreachable, Usage, timed_out
from wakeful.runners.webhook import WebhookRunner

SECRET = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQ="
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def answered(call, receiver):
    def outcome(answer, **changes):
        receiver.answers = [answer]
        return call(WebhookRunner(receiver.url, SECRET), **changes)

    return outcome


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_call_is_signed(answered, receiver, size):
    event = {"name": "ci", "count": 2, "data": b'["%b"]' % (b"x" * size)}
    answered(Answer(), message="Grüße", event=event)
    [call] = receiver.calls
    body = Webhook(SECRET).verify(call.body, call.headers)
    assert (body["id"], body["message"]) == (call.headers["webhook-id"], "Grüße")
    assert body["event"] == {"name": "ci", "count": 2, "data": ["x" * size]}


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (Answer(200, {"reply": "Done", "cost_usd": 0.02}), Reply("Done", usage=Usage(0.02))),
        (Answer(200, {"reply": "Done", "cost_usd": "0.02"}), Reply("Done", usage=Usage(0.02))),
        (Answer(200, b'{"reply": "Done"}'), Reply("Done")),
        (Answer(200, b"Done"), Reply("Done")),
        (Answer(200, b"\xe9", {"Content-Type": "text/plain; charset=latin-1"}), Reply("é")),
        (Answer(200, "é".encode(), {"Content-Type": "text/plain; charset=utf8mb4"}), Reply("é")),
        (Answer(204, b""), Reply("")),
        (Answer(202), Deferred()),
    ],
)
def test_good_answers(answered, answer, outcome):
    assert answered(answer) == outcome


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (Answer(500), Failed),
        (Answer(404), Failed),
        (Answer(307, headers={"Location": "/elsewhere"}), Failed),
        (Answer(200, {"reply": 5}), Failed),
        (Answer(200, {"error": "No luck"}), Failed),
        (Answer(200, {"reply": None, "error": "No luck"}), Failed),
        (Answer(200, b"{broken", JSON), Failed),
        (Answer(200, b"[" * 100_000, JSON), Failed),
        (Answer(200, b"x" * 9_000_000), Failed),
        (Answer(429), Unreachable),
        (Answer(502), Unreachable),
        (Answer(503), Unreachable),
        (Answer(504), Unreachable),
        (HANG_UP, Lost),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_answers(answered, receiver, answer, kind):
    assert type(answered(answer)) is kind
    assert len(receiver.calls) == 1


def test_retry_after_in_seconds_or_as_a_date(answered):
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    waits = [
        answered(Answer(429, headers={"Retry-After": v})).retry_after for v in ("7", date, "x")
    ]
    assert waits == [7, pytest.approx(3600, abs=60), 0]


def test_hanging_agent_times_out(answered):
    assert answered(HANG, timeout_seconds=1) == timed_out(1)


def test_closed_port_is_unreachable(call):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/"
        assert isinstance(call(WebhookRunner(url, SECRET)), Unreachable)
