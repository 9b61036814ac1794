import pytest


@pytest.mark.parametrize(
    ("edit", "day"),
    [
        ("next week", "2027-01-21"),
        ("the week after next", "2027-01-28"),
        ("week 40", "2027-10-07"),
        ("next month", "2027-02-14"),
        ("the month after next", "2027-03-14"),
        ("the quarter after next", "2027-07-14"),
        ("next year", "2028-01-14"),
        ("Good Friday", "2027-03-26"),
    ],
)
def test_single_time_keeps_its_place_in_a_later_period(clock, ada, room, edit, day):
    made = ada.schedule(room, "tomorrow at 11 call the bank")
    assert ada.edit(made, request=edit)["fire_at"] == f"{day}T11:00:00Z"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("twice monthly on Mondays and Thursdays at 9 water it", "Name all 2 times"),
        ("twice yearly on Mondays and Thursdays at 9 water it", "Name all 2 times"),
        ("on Monday of week 53 at 9 close the books", "2027 has no week 53"),
    ],
)
def test_count_or_week_that_does_not_fit_is_refused(clock, ada, request_, cause):
    assert cause in ada.post("preview", {"request": request_}, 400)["detail"]


def test_twice_monthly_on_two_dates(clock, ada):
    shown = ada.post("preview", {"request": "twice monthly on the 1st and 15th at 9 pay"}, 200)
    assert shown["next"][:2] == ["2027-01-15T09:00:00Z", "2027-02-01T09:00:00Z"]
