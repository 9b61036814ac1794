from collections import Counter, defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.clients import answer_all, finish, start
from wakeful.runners.outcomes import Failed, Reply, Usage
from wakeful.wakeups.explain import report

FIGURES = "runs", "failed", "missed", "skipped", "cost_usd", "runs_without_cost"
OUTCOMES = [Reply("x"), Reply("x", usage=Usage(0.25)), Failed("No", usage=Usage(0.5)), Failed("No")]
STEPS = st.lists(
    st.tuples(st.sampled_from([15, 30, 60, 200, 495, 1500]), st.sampled_from([*OUTCOMES, None])),
    min_size=2,
    max_size=8,
)
BOUNDS = st.sampled_from(
    [None, "2027-01-13T11:00:00Z", "2027-01-13T18:15:00Z", "2027-01-14T12:00:00Z"]
)


def by_hand(client, by, zone, since, before):
    """From the lists that the same caller is given."""

    def add(time, wakeup, agent, **figures):
        instant = datetime.fromisoformat(time)
        is_in = [not since or instant >= datetime.fromisoformat(since)]
        if all([*is_in, not before or instant < datetime.fromisoformat(before)]):
            day = instant.astimezone(ZoneInfo(zone)).date().isoformat()
            rows[{"agent": agent, "wakeup": wakeup, "day": day}[by]].update(figures)

    rows = defaultdict(Counter)
    for run in client.get("executions?limit=1000"):
        figures = {"runs": 1, "failed": run["status"] == "failed", "cost_usd": run["cost_usd"] or 0}
        figures["runs_without_cost"] = bool(run["attempt"]) and run["cost_usd"] is None
        add(run["created_at"], run["wakeup"], run["agent"], **figures)
    for each in client.get("wakeups?status=all"):
        for firing in client.firings(each):
            if firing["outcome"] in ("missed", "skipped"):
                add(
                    firing["due_at"],
                    each["id"],
                    each["mentions"][0],
                    **{firing["outcome"]: firing["count"]},
                )
    return {key: [row[name] for name in FIGURES] for key, row in rows.items()}


@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(STEPS, st.sampled_from(["UTC", "Asia/Kathmandu", "America/Los_Angeles"]), BOUNDS, BOUNDS)
def test_report_agrees_with_the_rows(clock, owner, ada, room, steps, zone, since, before):
    since, before = sorted([since, before]) if since and before else (since, before)
    with transaction.atomic():
        clock.set("2027-01-13T10:00Z")
        ada.schedule(room, cron="*/15 * * * *", catch_up_seconds=300)
        ada.timer(room, cron="0 * * * *", text="@lead look", quiet_hours="14-20")
        owner.schedule("ops", cron="0 */6 * * *"), ada.say(room, "Hello")
        for minutes, outcome in steps:
            clock.tick(minutes=minutes)
            for run in start() if outcome else ():
                finish(run, outcome)
        for client in (owner, ada):
            client.patch("me", {"timezone": zone})
            for by in report.BY:
                rows = client.get(f"report?by={by}&since={since or ''}&before={before or ''}")
                shown = {row[by]: [row[name] for name in FIGURES] for row in rows}
                assert shown == by_hand(client, by, zone, since, before)
        transaction.set_rollback(True)


def test_it_says_how_far_back_and_folds_a_long_tail(clock, monkeypatch, ada, room):
    clock.skip(days=100)
    answer = ada.send("GET", "report")
    assert (answer.json(), answer["Wakeful-Records-Since"]) == ([], "2027-01-23T10:00:00Z")
    for name in "abc":
        ada.timer(room, after_seconds=60, name=name)
    clock.tick(minutes=1), answer_all(OUTCOMES[1])
    monkeypatch.setattr(report, "MOST_ROWS", 1)
    first, rest = ada.get("report?by=Wakeup")
    assert (first["name"] in "abc", rest["wakeup"], rest["cost_usd"]) == (True, "others", 0.5)


@pytest.mark.parametrize(
    "query", ["by=week", "since=soon", "agent=ops", "since=2027-02-01&before=2027-01-01"]
)
def test_bad_question_is_refused(ada, query):
    assert ada.get(f"report?{query}", 400)["fields"]
