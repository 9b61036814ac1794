import asyncio

import pytest
from asgiref.sync import async_to_sync
from django.utils import timezone

from tests.support.clients import answer_all, ask_gates, eventually
from tests.support.webhooks import HANG, Answer
from wakeful.cluster.gatekeeper import Gatekeeper
from wakeful.wakeups.firing.gates import ask_gates_about
from wakeful.wakeups.firing.gating import fire_gated, take_gated


@pytest.fixture
def hourly(clock, ada, room, receiver, settings):
    settings.WAKEFUL_HOOK_FIRED = [receiver.url]
    return ada.schedule(room, "hourly @ops check", overlap="allow")


@pytest.mark.parametrize(
    ("answer", "outcome", "text"),
    [
        (Answer(204, b""), "posted", "@ops check"),
        (Answer(200, {"text": "Rewritten"}), "posted", "Rewritten"),
        (Answer(200, {"suppress": True}), "skipped", None),
        (Answer(200, {"suppress": "True"}), "skipped", None),
        (Answer(200, {"suppress": "perhaps"}), "failed", "neither true nor false"),
        (Answer(200, b"[]"), "failed", "not a JSON object"),
        (Answer(200, {"text": " "}), "failed", "its text is empty"),
        (Answer(200, {"text": "a\0"}), "failed", "its text is empty"),
        (Answer(500), "failed", "answered 500"),
    ],
)
def test_fired_hook_decides_and_the_schedule_moves_on(
    clock, hourly, ada, room, receiver, answer, outcome, text
):
    receiver.answers = [answer]
    clock.tick(hours=1)
    assert ada.texts(room) == []
    ask_gates()
    assert (ada.outcomes(hourly), ada.again(hourly)["fire_at"]) == (
        [outcome],
        "2027-01-13T12:00:00Z",
    )
    assert [text in each for each in ada.texts(room)] == ([True] if text else [])


def test_correlation_id_is_stable_through_a_lost_worker(clock, hourly, ada, receiver):
    clock.tick(hours=1)
    (lost,) = take_gated(1, timezone.now())
    clearance = async_to_sync(ask_gates_about)(lost)
    for minutes in (1, 59):
        clock.tick(minutes=minutes)
        fire_gated(lost.wakeup, clearance, timezone.now())
        ask_gates()
    first, replayed, following = (call.json["correlation_id"] for call in receiver.calls)
    assert first == replayed != following
    assert ada.outcomes(hourly)[0] == "posted"


def test_cancel_during_the_hook_wins(clock, hourly, ada, room):
    clock.tick(hours=1)
    (due,) = take_gated(1, timezone.now())
    ada.steer(hourly, "cancel")
    fire_gated(due.wakeup, async_to_sync(ask_gates_about)(due), timezone.now())
    assert ada.texts(room) == []


@pytest.mark.parametrize(
    ("output", "last"),
    [('{"text": "Clean"}', "Clean"), ('{"suppress": true}', "check"), ("x", "hook failed")],
)
def test_response_hook(clock, ada, room, settings, output, last):
    settings.WAKEFUL_HOOK_RESPONSE = ["echo", output]
    ada.schedule(room, "at 11 @ops check")
    clock.tick(hours=1)
    answer_all("Secret")
    assert last in ada.texts(room)[-1]


def test_slow_hook_delays_no_other(site, owner, agent, receiver):
    receiver.answers = [lambda call: HANG if "slow" in call.json["text"] else Answer(200, {})]
    site.set(HOOK_FIRED=receiver.url)
    agent("bot", command="echo Awake")
    site.cluster()
    slow = owner.schedule("bot", "in 1 second slow")
    owner.schedule("bot", "in 2 seconds quick")
    eventually(lambda: "Awake" in owner.texts("bot"))
    assert owner.firings(slow) == []


def test_overdue_ones_keep_their_order_whichever_hook_answers_first(
    transactional_db, clock, ada, room, settings, monkeypatch
):
    settings.WAKEFUL_HOOK_FIRED = ["true"]

    async def ask_hook(target, event, text):
        await asyncio.sleep(0.1 / int(text))
        return text

    monkeypatch.setattr("schedules.hooks.ask_hook", ask_hook)
    for minute in (4, 2, 3, 1):
        ada.schedule(room, text=str(minute), at=f"2027-01-13T10:0{minute}")
    clock.tick(hours=1)
    keeper = Gatekeeper()
    eventually(lambda: keeper.step(timezone.now()) and not keeper.calls)
    keeper.finish()
    assert [text.split()[2] for text in ada.texts(room)] == list("1234")
