import json

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from reminders import api
from tests.support.clients import Client, together
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def item(key="a", **fields):
    whose = {} if key is None else {"conversation_key": key}
    return whose | {"message": "Stretch", "delay_seconds": 60} | fields


MIXED = [
    item(),
    item(),
    item("b", name="Tea", data={"n": 1}, timezone="Asia/Tokyo"),
    item("c", delay_seconds=1),
    item(None, quiet_hours="9-11", on_event="paid", match={"n": 1}),
    item(None, on_event="paid", match={"n": True}),
    "text",
    item(colour="red"),
    item(""),
    item("c", message="NUL\x00"),
    item("c", after="nothing"),
    item(message="Third"),
    item("b", name="tea", message="Replaced"),
    item("d", idempotency_key="k"),
    item("d", idempotency_key="k"),
]


def statuses(results):
    return [each["status"] for each in results]


def test_each_item_fares_as_it_would_alone(bot, settings):
    def without_ids(result):
        shown = result.get("reminder", {})
        warnings = [each.partition("rem_")[0] for each in shown.get("warnings", [])]
        return result | {"reminder": shown | {"id": 0, "conversation": 0, "warnings": warnings}}

    settings.WAKEFUL_REMINDER_MAX_PENDING = 2
    with transaction.atomic():
        alone = []
        for answer in [bot.send("POST", "reminders", each) for each in MIXED]:
            body = {"reminder": answer.json()} if answer.status_code < 300 else answer.json()
            alone.append({"status": answer.status_code, **body})
        stored = sorted(map(repr, Wakeup.objects.values_list("text", "match", "look_at")))
        transaction.set_rollback(True)
    results = bot.batch(MIXED)
    assert set(statuses(results)) == {200, 201, 400, 429}
    assert list(map(without_ids, results)) == list(map(without_ids, alone))
    assert sorted(map(repr, Wakeup.objects.values_list("text", "match", "look_at"))) == stored


def test_repeat_makes_nothing_new(bot, settings):
    settings.WAKEFUL_REMINDER_MAX_PENDING = 1
    items = [item(), item(), item("b"), item(delay_seconds="soon")]
    first = bot.batch(items, "k")
    again = bot.batch(items, "k")
    assert (statuses(first), statuses(again)) == ([201, 429, 201, 400], [200, 429, 200, 400])
    assert (again[0]["reminder"]["id"], again[1::2]) == (first[0]["reminder"]["id"], first[1::2])
    bot.steer(first[0]["reminder"], "cancel")
    bot.delete("agents/bot/conversations/b")
    assert statuses(bot.batch(items, "k")) == [200, 429, 404, 400]
    assert bot.get("reminders") == []
    bot.batch(items[:1], "k", 409)


@pytest.mark.django_db(transaction=True)
def test_repeats_at_once_make_one_set(bot):
    items = [item(str(n)) for n in range(20)]
    answers = together([lambda: bot.batch(items, "k")] * 2 + [lambda: bot.batch(items[::-1])] * 2)
    assert sorted(each[0]["status"] for each in answers) == [200, 201, 201, 201]
    assert Wakeup.objects.count() == 60


def test_size_and_caller_are_checked(owner, bot):
    assert bot.batch([]) == []
    for body in ({}, [item()] * 1001):
        assert "array of up to 1,000" in bot.batch(body, status=400)["detail"]
    owner.post("reminders/batch", [item()], 403)
    assert statuses(
        bot.user("a").post("reminders/batch", [item(), item(None), item("b")], 200)
    ) == [201, 201, 403]


def test_queries_do_not_grow_with_the_items(owner, bot):
    def queries_for(count):
        with CaptureQueriesContext(connection) as queries:
            results = bot.batch([item(f"{count}-{n}", name="tea") for n in range(count)])
        assert set(statuses(results)) == {201}
        return len(queries)

    owner.patch("agents/bot", {"daily_budget_usd": 5})
    queries_for(1)
    assert queries_for(2) == queries_for(1000)


def test_batch_in_a_run_continues_its_chain(clock, bot):
    bot.set("a"), clock.tick(minutes=1)
    (run,) = bot.claim()
    by_key = bot.batch([item("a"), item("b")])
    by_token = Client(run["token"]).post("reminders/batch", [item(None)], 200)
    assert [each["reminder"]["depth"] for each in by_key + by_token] == [2, 1, 2]


def test_slow_items_keep_their_order_and_go_on_after_a_crash(bot, monkeypatch):
    items = [item(name="tea", message=text) for text in ("1", "2", "3")]
    items = [item(name="tea", idempotency_key="own"), *items, item("b", after="tea")]
    real = api.set_reminder

    def crash_at_the_third(caller, name, fields, key):
        assert fields["message"] != "2"
        return real(caller, name, fields, key)

    with monkeypatch.context() as patch:
        patch.setattr(api, "set_reminder", crash_at_the_third)
        with pytest.raises(AssertionError):
            bot.batch(items, "k")
    assert statuses(bot.batch(items, "k")) == statuses(bot.batch(items, "k")) == [200] * 4 + [400]
    (reminder,) = bot.get("reminders")
    assert (reminder["message"], len(bot.changes(reminder))) == ("3", 3)


@pytest.mark.django_db(transaction=True)
def test_slow_items_hold_no_lock_between_them_and_count_against_a_users_rate(
    bot, monkeypatch, settings
):
    user, real, in_a_transaction = bot.user("a"), api.set_reminder, set()
    monkeypatch.setattr(
        api,
        "set_reminder",
        lambda *a: in_a_transaction.add(connection.in_atomic_block) or real(*a),
    )
    settings.WAKEFUL_RATE_LIMIT = 3
    results = user.post("reminders/batch", [item(name="tea")] * 5, 200)
    assert (statuses(results), in_a_transaction) == ([201, 200, 200, 429, 429], {False})


def test_item_that_is_too_deep_loses_no_other(bot):
    nested = [json.loads("[" * depth + "]" * depth) for depth in (19, 20)]
    assert statuses(bot.batch([item(data=each) for each in nested])) == [201, 400]
