import json
import logging
from urllib.parse import urlencode, urlsplit

import pytest

from tests.support import senders
from tests.support.clients import answer_all

pytestmark = pytest.mark.usefixtures("clock")

BODY = json.dumps({"object_kind": "pipeline", "type": "Invoice Paid", "note": "\u00e9"}).encode()
NAMES = {
    "github": "hub.workflow_run",
    "gitlab": "hub.pipeline",
    "standard": "hub.invoice_paid",
    "plain": "hub",
}


@pytest.fixture
def source(owner, room, client):
    """Return a factory that adds a source to the room, and gives a function that delivers to it."""

    def add(kind):
        added = owner.post("sources", {"name": "Hub", "kind": kind.title(), "join": "room"})

        def deliver(body=BODY, secret=added["secret"], headers=None, **options):
            signed = getattr(senders, kind)(secret, body, **options) if headers is None else headers
            return client.post(urlsplit(added["url"]).path, body, "text/plain", headers=signed)

        return deliver

    return add


@pytest.mark.parametrize("kind", NAMES)
def test_delivery_wakes_the_joined_conversation_once(owner, ada, room, source, kind):
    deliver = source(kind)
    heard = ada.schedule(room, on_event=NAMES[kind], match={"note": "\u00e9"})
    deaf = owner.schedule("ops", on_event=NAMES[kind])
    assert "does not hear" in deaf["warnings"][-1]
    answers = [deliver(), deliver(), deliver(id="two")]
    assert [(a.status_code, a.json()["repeat"]) for a in answers] == [(202, 0), (202, 1), (202, 0)]
    assert [run.wakeup_id for run in answer_all()] == [heard["id"]] * 2
    assert [each["source"] for each in ada.get("events")] == ["hub"] * 2
    assert owner.get("events?conversation=ops") == []


@pytest.mark.parametrize("kind", ["github", "gitlab", "standard"])
def test_wrong_or_missing_proof_is_refused(ada, source, kind):
    deliver = source(kind)
    odd = dict.fromkeys(getattr(senders, kind)("whsec_AAAA", BODY), "é,é")
    answers = deliver(secret="whsec_AAAA"), deliver(headers={}), deliver(headers=odd)
    assert ([each.status_code for each in answers], ada.get("events")) == ([401] * 3, [])


def test_github_pings_and_sends_forms(ada, source):
    deliver = source("github")
    assert (deliver(type="ping").status_code, ada.get("events")) == (200, [])
    deliver(urlencode({"payload": '{"note": "\u00e9 +"}'}).encode())
    assert ada.get("events")[0]["data"] == {"note": "\u00e9 +"}


@pytest.mark.parametrize("kind", ["standard", "plain"])
@pytest.mark.parametrize(
    "body", [b"no JSON", b"[" * 65 + b"]" * 65, b"[" * 10**5, b"[NaN]"], ids=len
)
def test_bad_body_is_refused(source, kind, body):
    assert source(kind)(body).status_code in (400, 401)


def test_large_data_is_shown_only_by_itself_and_the_rate_is_limited(ada, source, settings):
    deliver = source("plain")
    id = deliver(json.dumps("x" * 3_000_000).encode()).json()["id"]
    assert (ada.get("events")[0]["data"], len(ada.get(f"events/{id}")["data"])) == (None, 3_000_000)
    settings.WAKEFUL_RATE_LIMIT = 2
    assert [deliver(id=n).status_code for n in "ab"] == [202, 429]


def test_name_is_reserved_and_only_operators_manage_it(owner, ada, room, source, wakeful):
    deliver = source("github")
    ada.emit(room, "HUB.push", 400)
    ada.emit(room, "hubcap")
    ada.get("sources", 403)
    assert owner.get("sources")[0].keys().isdisjoint(["url", "secret"])
    assert "heard nowhere" in wakeful("source", "update", "hub", "--leave", "room")
    deliver()
    assert [each["name"] for each in ada.get("events")] == ["hubcap"]
    owner.delete("sources/hub")
    assert deliver().status_code == 404


def test_address_is_in_no_log(caplog):
    logging.getLogger("django.request").error("%s: %s", "Service Unavailable", "/hooks/0123abc")
    assert caplog.messages == ["Service Unavailable: /hooks/\u2026"]
