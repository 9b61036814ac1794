"""Postpone, skip, and a pause that ends by itself."""

import pytest

pytestmark = pytest.mark.usefixtures("clock")


def times(shown):
    return [time[8:16] for time in shown["next"][:3]]


@pytest.fixture
def hourly(ada, room):
    return ada.schedule(room, cron="0 * * * *", overlap="allow")


def test_snooze_before_it_has_fired_names_postpone(as_, ada, room):
    timer = ada.timer(room, after_seconds=25)
    assert "Snooze" not in as_(ada).get(f"/wakeups/{timer['id']}").text
    assert "use postpone" in ada.steer(timer, "snooze")["warnings"][-1]


@pytest.mark.parametrize(
    "fields", [{"seconds": "600"}, {"at": "2027-01-13T10:11"}, {"at": "today at 10:11"}]
)
def test_postponed_timer_fires_once_and_not_before(clock, ada, room, fields):
    timer = ada.timer(room, after_seconds=60)
    assert ada.steer(timer, "postpone", **fields)["fire_at"] == "2027-01-13T10:11:00Z"
    clock.tick(seconds=659)
    assert ada.outcomes(timer) == []
    clock.tick(seconds=1)
    clock.tick(hours=1)
    assert [(f["outcome"], f["late"]) for f in ada.firings(timer)] == [("posted", False)]
    assert ada.changes(timer)[0]["fields"] == {
        "fire_at": {"from": "2027-01-13T10:01:00Z", "to": "2027-01-13T10:11:00Z"}
    }


def test_postponing_past_other_times_leaves_the_cadence(clock, hourly, ada):
    assert times(ada.steer(hourly, "postpone", seconds=9000)) == [
        "13T13:30",
        "13T14:00",
        "13T15:00",
    ]
    for _ in range(8):
        clock.tick(minutes=30)
    assert [(f["due_at"][11:16], f["outcome"], f["count"]) for f in ada.firings(hourly)] == [
        ("11:00", "skipped", 2),
        ("13:30", "posted", 1),
        ("14:00", "posted", 1),
    ]


def test_postponement_outlasts_an_edit_and_a_pause(clock, hourly, ada):
    ada.steer(hourly, "postpone", at="2027-01-13T13:30")
    clock.tick(hours=2)
    ada.edit(hourly, text="@ops look", cron="0 * * * *")
    ada.steer(hourly, "pause")
    assert times(ada.steer(hourly, "resume"))[0] == "13T13:30"
    assert times(ada.edit(hourly, cron="15 * * * *"))[:2] == ["13T13:30", "13T14:15"]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "exactly one"),
        ({"seconds": 60, "at": "2027-01-13T12:00"}, "exactly one"),
        ({"at": "2027-01-13T10:30"}, "before its next time"),
        ({"at": "2027-01-12T10:30"}, "in the past"),
        ({"at": "2027-02-02T10:30"}, "after its end"),
        ({"at": "9999-12-31"}, "not between the years"),
        ({"at": 600}, "is a number"),
        ({"seconds": -5}, "greater than or equal to 1"),
    ],
)
def test_postponement_that_makes_no_sense_is_refused(ada, room, fields, reason):
    timer = ada.timer(room, cron="0 * * * *", until="2027-02-01")
    assert reason in ada.steer(timer, "postpone", 400, **fields)["detail"]
    assert (ada.again(timer)["fire_at"], ada.changes(timer)) == (timer["fire_at"], [])


def test_reminder_is_postponed_no_further_than_it_could_be_set(ops):
    reminder = ops.remind(delay_seconds=60)
    assert "at most 30 days" in ops.steer(reminder, "postpone", 400, seconds=31 * 86_400)["detail"]


def test_skip_leaves_out_the_next_time_alone(clock, hourly, ada):
    assert times(ada.steer(hourly, "skip", reason="Deploying"))[0] == "13T12:00"
    for _ in range(2):
        clock.tick(hours=1)
    skipped, posted = ada.firings(hourly)
    assert (skipped["outcome"], skipped["reason"]) == ("skipped", "Skipped by ada. Deploying")
    assert (skipped["due_at"], posted["outcome"]) == (hourly["fire_at"], "posted")


def test_skipping_the_only_time_ends_it(clock, ada, room):
    timer = ada.timer(room, after_seconds=60)
    assert [ada.steer(timer, "skip")["status"] for _ in range(2)] == ["cancelled"] * 2
    clock.tick(hours=1)
    assert ada.outcomes(timer) == ["skipped"]


def test_skipped_day_stays_skipped_through_an_edit_unless_that_names_a_start(clock, ada, room):
    daily = ada.schedule(room, "every day at 9 @ops check")
    ada.steer(daily, "skip")
    assert times(ada.edit(daily, request="at 10am"))[0] == "15T10:00"
    assert times(ada.edit(daily, request="at 9am starting tomorrow"))[0] == "14T09:00"
    clock.tick(hours=23)
    assert ada.outcomes(daily) == ["posted"]


@pytest.mark.parametrize("until", ["2027-01-13T13:00", "today at 1pm"])
def test_pause_ends_by_itself(clock, hourly, ada, until):
    paused = ada.steer(hourly, "pause", until=until)
    assert (paused["paused_until"], times(paused)[0]) == ("2027-01-13T13:00:00Z", "13T13:00")
    for _ in range(3):
        clock.tick(hours=1)
    assert [(f["outcome"], f["count"]) for f in ada.firings(hourly)] == [
        ("skipped", 2),
        ("posted", 1),
    ]
    assert (ada.changes(hourly)[0]["action"], ada.again(hourly)["paused_until"]) == (
        "resumed",
        None,
    )


def test_second_pause_replaces_the_end_of_the_first(clock, hourly, ada):
    ada.steer(hourly, "pause", until="2027-01-14")
    assert ada.steer(hourly, "pause", until="Friday")["paused_until"] == "2027-01-15T00:00:00Z"
    assert ada.steer(hourly, "pause")["paused_until"] is None
    clock.tick(days=7)
    assert ada.again(hourly)["status"] == "paused"


def test_refusal_gives_the_reason_and_the_verbs_that_apply(clock, hourly, ada, room):
    ada.steer(hourly, "pause")
    for verb, fields in [("skip", {}), ("postpone", {"seconds": 60}), ("snooze", {})]:
        detail = ada.steer(hourly, verb, 409, **fields)["detail"]
        assert "is paused" in detail
        assert detail.endswith("You can use resume, run, done or cancel.")
    nagging = ada.timer(room, after_seconds=60, nag_seconds=600)
    clock.tick(minutes=1)
    assert "snooze, postpone, pause, done" in ada.steer(nagging, "skip", 409)["detail"]
    ada.steer(nagging, "done")
    assert "You can use snooze." in ada.edit(nagging, 409, text="More")["detail"]


def test_second_done_leaves_the_series(clock, hourly, owner, ada):
    clock.tick(hours=1)
    ada.steer(hourly, "snooze")
    assert [each.steer(hourly, "done")["status"] for each in (ada, owner)] == ["pending"] * 2
    clock.tick(hours=1)
    assert "series has ended" in ada.steer(hourly, "done")["warnings"][0]


def test_agent_that_needs_approval_sets_no_time(manual, hourly, ada, working):
    working.steer(hourly, "postpone", 403, seconds=60)
    working.steer(hourly, "pause", 403, until="2027-01-13T10:01")


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        ("!postpone ID 30m", "next due Wed 13 Jan 2027, 11:30"),
        ("!Postpone ID by 1 hour", "next due Wed 13 Jan 2027, 12:00"),
        ("!postpone ID to 5pm", "next due Wed 13 Jan 2027, 17:00"),
        ("!postpone ID until Friday", "next due Fri 15 Jan 2027, 11:00"),
        ("!postpone ID", "Nothing was changed. Say by how much"),
        ("!skip ID", "will not fire on Wed 13 Jan 2027, 11:00"),
        ("!pause ID for 2h", "until Wed 13 Jan 2027, 12:00"),
        ("!pause ID for a week", "until Wed 20 Jan 2027, 10:00"),
        ("!pause ID for the holidays", "stays paused until it is resumed"),
        ("!postpone ID half an hour", "next due Wed 13 Jan 2027, 11:30"),
        ("!postpone ID 30", "Nothing was changed. Say by how much"),
        ("!cancel ID tomorrow only", "Nothing was changed"),
        ("!skip ID January 20", "Nothing was changed"),
        ("!skip ID 3", "Nothing was changed"),
        ("!cancel ID not needed", "Cancelled"),
        ("!pause ID until Monday", "until Mon 18 Jan 2027, 00:00"),
        ("!pause ID until the deploy is done", "stays paused until it is resumed"),
        ("!edit ID every 2 hours", "rule: from"),
    ],
)
def test_chat(hourly, ada, room, words, answer):
    assert answer in ada.command(room, words.replace("ID", hourly["id"]))


def test_tool(hourly, working):
    def steer(action, **more):
        return working.tool("steer_wakeup", wakeup_id=hourly["id"], action=action, **more)

    assert times(steer("postpone", seconds=600, at="", until="none")["schedule"])[0] == "13T11:10"
    assert times(steer("skip", seconds=0)["schedule"])[0] == "13T12:00"
    assert steer("pause", until="2027-01-14")["schedule"]["paused_until"] == "2027-01-14T00:00:00Z"
    assert steer("resume", until="2027-01-14")["error"] == "invalid"


def test_second_click_on_the_page_moves_no_further_time(as_, hourly, ada):
    due = 1799838000  # 11:00
    assert f"skip?due={due}" in as_(ada).get(f"/wakeups/{hourly['id']}").text
    for _ in range(2):
        as_(ada).post(f"/wakeups/{hourly['id']}/skip?due={due}")
    for _ in range(2):
        as_(ada).post(f"/wakeups/{hourly['id']}/postpone/when", {"when": "10m", "due": due + 3600})
    assert times(ada.again(hourly))[0] == "13T12:10"


def test_admin(as_, hourly, owner):
    chosen = {"action": "postpone", "when": "tomorrow at 9", "_selected_action": hourly["id"]}
    as_(owner).post("/admin/schedules/schedule/", chosen)
    assert times(owner.again(hourly))[0] == "14T09:00"


@pytest.mark.parametrize("edit", [{"timezone": "Europe/London"}, {"request": "except Sundays"}])
def test_time_that_waits_outlasts_a_new_rule_that_has_it_too(clock, ada, room, edit):
    postponed = ada.schedule(room, cron="0 11 * * *")
    held = ada.schedule(room, cron="0 11 * * *", quiet_hours="10:30-17:00", quiet_mode="hold")
    ada.steer(postponed, "postpone", at="2027-01-13T17:00")
    clock.tick(hours=2)
    ada.edit(postponed, **edit), ada.edit(held, **edit)
    clock.tick(hours=5)
    assert [ada.outcomes(each) for each in (postponed, held)] == [["posted"]] * 2


def test_edit_says_when_it_drops_a_postponed_time_or_a_skip(clock, ada, room):
    monthly, daily = ada.schedule(room, cron="0 9 1 * *"), ada.schedule(room, cron="0 11 * * *")
    ada.steer(monthly, "skip"), ada.steer(daily, "postpone", at="2027-01-13T17:00")
    clock.tick(hours=2)
    assert "17:00 (UTC) is skipped" in ada.edit(daily, request="at 8am")["warnings"][-1]
    edited = ada.edit(monthly, request="every day at 9")
    assert (times(edited)[0], ada.outcomes(monthly)) == ("14T09:00", [])
    assert "The skip of Mon 1 Feb" in edited["warnings"][-1]


def test_postponing_a_snooze_leaves_an_earlier_postponement(clock, hourly, ada):
    clock.tick(hours=1)
    ada.steer(hourly, "postpone", at="2027-01-20T17:30")
    clock.tick(days=2)
    ada.steer(hourly, "snooze")
    assert times(ada.steer(hourly, "postpone", seconds=600))[:2] == ["15T11:20", "20T17:30"]


def test_postponed_time_ignores_overlap_and_quiet_hours(clock, ada, room):
    busy = ada.schedule(room, cron="0 * * * *")
    nagging = ada.timer(room, after_seconds=3600, nag_seconds=600, quiet_hours="12:00-18:00")
    clock.tick(hours=1)
    for each in (busy, nagging):
        ada.steer(each, "postpone", at="2027-01-13T12:30")
    clock.tick(minutes=90)
    assert [ada.outcomes(each) for each in (busy, nagging)] == [["posted"] * 2] * 2
