"""What the Week shows beforehand is what then fires."""

import random
from datetime import date, timedelta

import pytest
from django.utils import timezone

from tests.support.clients import fire
from wakeful.console.week import Week
from wakeful.wakeups.models import Firing, Wakeup

MONDAY = date(2027, 3, 22)
"""This week has Good Friday, and Europe's clocks change on its Sunday."""
RULES = "30 2 * * *", "0 9,23 * * *", "15 */6 * * 1-5", "0 8 * * 0", "0 * * * *"
OPTIONS = [
    {},
    {"holidays": "DE"},
    {"quiet_hours": "22:00-06:00"},
    {"quiet_hours": "22:00-06:00", "quiet_mode": "hold"},
    {"max_runs": 4},
    {"until": "2027-03-27"},
    {"spread_seconds": 1200},
    {"nag_seconds": 3600, "max_nags": 2},
]


def week_of(zone):
    with timezone.override(zone):
        return Week(Wakeup.objects.all(), MONDAY, timezone.now())


def postings(week, state):
    entries = sorted((each.wakeup.id, each.at) for each in week.entries if each.state == state)
    hours = {
        (wakeup.id, hour)
        for wakeup, stretches in week.lanes
        for start, length, shown in stretches
        for hour in range(start, start + length)
        if shown == state
    }
    return entries, hours


def set_at_random(dice, ada, room):
    def some_time():
        return f"2027-03-{dice.randint(22, 26)}T{dice.randint(1, 23):02}:10"

    for cron in (*RULES, *dice.choices(RULES[:4], k=5)):
        options = dice.choice(OPTIONS) | dice.choice(OPTIONS[:2])
        zone = dice.choice(["Europe/Berlin", "America/New_York", "Asia/Kolkata"])
        fields = {"text": "Look", "cron": cron, "timezone": zone, "notify_only": True}
        made = ada.send("POST", "schedules", {"conversation": room, **fields, **options})
        if made.status_code != 201:  # All of its times may be quiet ones.
            continue
        steering = [("pause", {"until": some_time()}), ("postpone", {"at": some_time()})]
        steering += [("skip", {}), ("snooze", {"seconds": 100_000}), ("pause", {})]
        for verb, fields in dice.sample(steering, dice.randint(0, 2)):
            ada.send("POST", f"schedules/{made.json()['id']}/{verb}", fields)
    ada.timer(room, at=some_time(), notify_only=True)
    if dice.random() < 0.5:
        ada.post("pause", {"conversation": room, "until": "2027-03-23T12:20"}, 200)


@pytest.mark.parametrize("seed", range(4))
def test_week_foretells_what_fires(clock, ada, room, seed):
    dice = random.Random(seed)
    clock.set(dice.choice(["2027-03-21T20:00Z", "2027-03-19T12:00Z"]))
    set_at_random(dice, ada, room)
    zone = dice.choice(["Europe/Berlin", "America/Los_Angeles"])
    before = week_of(zone)
    waiting = Wakeup.objects.exclude(look_at=None).order_by("look_at")
    while (first := waiting.first()) and first.look_at < before.end:
        clock.set(max(first.look_at, timezone.now()).isoformat())
        fire()

    posted = Firing.objects.filter(outcome="posted", fired_at__gte=before.start)
    lanes = {wakeup.id for wakeup, _ in before.lanes}
    times = sorted(posted.values_list("wakeup", "fired_at"))
    entries, hours = postings(before, "coming")
    assert len(entries) > 10
    assert entries == [(id, at) for id, at in times if id not in lanes]
    assert hours == {
        (id, (at - before.start) // timedelta(hours=1)) for id, at in times if id in lanes
    }


def test_holiday_is_named_on_its_own_date(clock, ada, room):
    clock.set("2027-03-21T00:00Z")
    ada.schedule(room, text="Look", cron="0 6 * * *", timezone="Europe/Berlin", holidays="DE")
    assert week_of("America/Los_Angeles").holidays()[date(2027, 3, 26)] == "Good Friday"


def test_each_missed_time_is_at_its_own_time_and_quiet_ones_are_no_miss(clock, ada, room):
    clock.set("2027-03-20T08:00Z")
    ada.schedule(room, text="Look", cron="0 9,23 * * *", quiet_hours="22:00-06:00")
    ada.schedule(room, text="Look", cron="0 12 * * *")
    ada.schedule(room, text="Look", cron="*/30 * * * *")
    clock.set("2027-03-23T20:10Z"), fire()
    week = week_of("UTC")
    past = [(e.at.day, e.at.hour, e.state) for e in week.entries if e.state != "coming"]
    assert past[:5] == [
        *((22, 9, "missed"), (22, 12, "missed"), (22, 23, "quiet")),
        *((23, 9, "missed"), (23, 12, "missed")),
    ]
    assert week.lanes[0][1][:2] == [(0, 44, "missed"), (44, 1, "posted")]
