from datetime import datetime, timedelta

import pytest

from tests.support.clients import answer_all

pytestmark = pytest.mark.usefixtures("clock")

EPIPHANY = {"now": "2027-01-05T00:00", "count": 2}


def days(shown):
    return [each[5:10] for each in shown["next"]]


@pytest.mark.parametrize("place", ["DE-BY", "de-by", " de_by ", "Germany, Bayern", "DEU BY"])
def test_place_as_it_is_typed(ada, place):
    shown = ada.post("preview", {"cron": "0 9 * * *", "holidays": place, **EPIPHANY}, 200)
    assert days(shown) == ["01-05", "01-07"]
    assert "public holidays of DE-BY" in shown["description"]


@pytest.mark.parametrize(
    ("place", "hint"),
    [("Germny", "DE (Germany)"), ("DE-BAY", "DE-BY"), ("US-ZZ", "US-CA"), ("?", "DE-BY")],
)
def test_unknown_place_is_refused_with_near_ones(ada, room, place, hint):
    assert hint in ada.schedule(room, cron="0 9 * * *", holidays=place, status=400)["detail"]


@pytest.mark.parametrize(
    ("words", "place"),
    [
        ("every weekday at 9 except public holidays in Germany, @ops check", "DE"),
        ("every weekday except German holidays at 9 @ops check", "DE"),
        ("weekdays at 9, skipping DE-BY holidays: @ops check", "DE-BY"),
        ("@ops check every weekday at 9, but not on bank holidays in the UK", "GB"),
        ("weekdays at 9 excluding us federal holidays @ops check", "US"),
        ("weekdays at 9 except holidays in New Zealand @ops check", "NZ"),
    ],
)
def test_plain_words(ada, room, words, place):
    shown = ada.schedule(room, words)
    assert (shown["holidays"], shown["text"], shown["cron"]) == (place, "@ops check", "0 9 * * 1-5")


def test_words_ask_for_the_country_unless_one_is_known(ada, room, settings):
    words = "weekdays at 9 except public holidays @ops check"
    assert "Which country" in ada.schedule(room, words, 400)["detail"]
    assert (
        "Narnia" in ada.schedule(room, words.replace("days @", "days in Narnia @"), 400)["detail"]
    )
    schedule = ada.schedule(room, words, holidays="fr")
    assert ada.edit(schedule, request="at 10 except holidays")["holidays"] == "FR"
    assert ada.edit(schedule, request="including holidays")["holidays"] is None
    settings.WAKEFUL_HOLIDAYS = "gb-sct"
    assert ada.schedule(room, words)["holidays"] == "GB-SCT"


def test_holiday_is_skipped_by_the_local_day_and_says_so(clock, ada, room):
    timer = ada.timer(room, cron="0 23 17-19 1 *", timezone="America/Los_Angeles", holidays="US")
    assert days(timer)[:2] == ["01-18", "01-20"]
    for day in (18, 19, 20):
        clock.set(f"2027-01-{day}T07:00Z"), clock.tick(), answer_all()
    assert ada.outcomes(timer) == ["posted", "skipped", "posted"]
    assert "Martin Luther King" in ada.firings(timer)[1]["reason"]
    assert "New Year" in ada.timer(room, at="2028-01-01T09:00", holidays="DE", status=400)["detail"]


@pytest.mark.parametrize(("place", "year"), [("US", 2101), ("IN", 2036), ("LK", 2040)])
def test_year_that_is_not_covered_is_not_passed_in_silence(clock, ada, room, place, year):
    asked = {"cron": "0 9 3 3 *", "holidays": place}
    shown = ada.post("preview", asked | {"now": f"{year}-01-01", "count": 1}, 200)
    assert f"not all known for {year}" in shown["warnings"][-1]
    clock.set(f"{year}-03-03T08:00Z")
    assert "not all known" in str(ada.timer(room, **asked)["warnings"])
    clock.tick(hours=1)
    assert "not all known" in ada.texts(room)[-1]


def offset_of(shown):
    time = datetime.fromisoformat(shown["next"][0])
    return (time - time.replace(hour=11, minute=0, second=0)).total_seconds()


def test_each_has_a_fixed_offset_of_its_own(clock, ada, room):
    made = [ada.schedule(room, cron="0 11 * * *", spread_seconds=600) for _ in range(40)]
    offsets = list(map(offset_of, made))
    assert (min(offsets) >= 0, max(offsets) <= 600, len(set(offsets)) > 30) == (True,) * 3
    latest = max(made, key=offset_of)
    first, second = map(datetime.fromisoformat, latest["next"][:2])
    assert second - first == timedelta(days=1)
    assert ada.edit(latest, text="@ops other")["next"] == latest["next"]
    assert offset_of(ada.edit(latest, request="weekdays")) == offset_of(latest)
    clock.set(latest["next"][0]), clock.tick(seconds=-1)
    assert ada.firings(latest) == []
    clock.tick(seconds=1)
    assert [(f["due_at"], f["late"]) for f in ada.firings(latest)] == [(latest["next"][0], False)]


def test_new_spread_neither_repeats_a_time_nor_loses_one(clock, ada, room):
    fired, waiting = ada.schedule(room, cron="0 11 * * *"), None
    while not waiting or offset_of(waiting) < 120:
        waiting = ada.schedule(room, cron="0 11 * * *", spread_seconds=3000)
    clock.tick(hours=1, minutes=1)
    ada.edit(fired, spread_seconds=3000), ada.edit(waiting, spread_seconds=None)
    clock.tick(), clock.tick(hours=1)
    assert ada.outcomes(fired) == ada.outcomes(waiting) == ["posted"]


def test_single_time_is_spread_too(clock, ops):
    made = [ops.remind(fire_at="2027-01-13T11:00", spread_seconds=600) for _ in range(5)]
    assert len({each["fire_at"] for each in made}) > 1
    clock.tick(hours=1, minutes=10)
    assert [ops.firings(each)[0]["due_at"] for each in made] == [each["fire_at"] for each in made]


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 */2 * 1", "Unix cron would need both"),
        ("0 9 ? * 6#3", "Saturday here, as in Unix cron. Quartz"),
    ],
)
def test_cron_that_others_read_differently_warns(ada, cron, words):
    assert words in ada.post("preview", {"cron": cron}, 200)["warnings"][0]
    assert ada.post("preview", {"cron": "0 9 ? * FRI#3"}, 200)["warnings"] == []


def test_spread_outlasts_a_hold_and_moves_no_time_off_a_holiday(clock, ada, room):
    options = {"quiet_hours": "22:00-09:00", "quiet_mode": "hold", "spread_seconds": 3000}
    held = [ada.schedule(room, cron="0 7 * * *", **options) for _ in range(3)]
    late = ada.schedule(room, cron="59 23 * * 1", holidays="US", spread_seconds=80_000)
    assert (len({each["next"][0] for each in held}) > 1, late["next"][0] > "2027-01-25") == (
        True,
        True,
    )
    clock.tick(hours=22)
    for each in sorted(held, key=lambda each: each["next"]):
        clock.set(each["next"][0]), clock.tick()
        assert ada.outcomes(each) == ["posted"]


def test_part_of_a_country_is_suggested_by_its_name(ada, room):
    data = {"conversation": room, "request": "daily at 9 look", "holidays": "California"}
    assert "US-CA (California)" in ada.post("schedules", data, 400)["detail"]
