import logging
from datetime import timedelta

import pytest

from tests.support.clients import answer_all, brief, finish, start
from tests.support.models import says
from wakeful.accounts.models import Principal
from wakeful.conversations.models import Conversation
from wakeful.members.removal import remove_principal
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def edit(client, schedule, status=200, **changes):
    return client.patch(f"schedules/{schedule['id']}", changes, status)


@pytest.mark.parametrize(
    "when",
    [
        {"at": "2027-01-13T11:00"},
        {"cron": "0 11 * * *"},
        {"every_seconds": 3600},
        {"rrule": "FREQ=WEEKLY;BYHOUR=11"},
    ],
)
def test_each_rule_fires_and_wakes_the_mentioned(clock, ada, room, when):
    schedule = ada.schedule(room, **when)
    clock.tick(hours=1)
    told = brief(*start())
    assert (told.agent, told.triggered_by) == ("ops", "schedule")
    assert told.message == f"[Schedule {schedule['id']}] @ops check"


def test_it_posts_in_its_thread_or_in_a_new_one(clock, ada, room):
    root = ada.say(room, "@ada Topic")["id"]
    ada.schedule(room, "at 11 @ops here", thread=root)
    ada.schedule(room, "at 11:30 @ops fresh", thread=root, new_thread=True)
    clock.tick(minutes=90)
    attempts = start()
    assert [len(brief(attempt).history) for attempt in attempts] == [1, 0]
    for attempt in attempts:
        finish(attempt)
    _, here, fresh, *replies = ada.messages(room)
    assert (here["thread"], fresh["thread"]) == (root, None)
    assert [reply["thread"] for reply in replies] == [root, fresh["id"]]


@pytest.mark.parametrize(("limit", "seen"), [(None, ["1", "2", "3"]), (2, ["2", "3"]), (0, [])])
def test_history_limit(clock, ada, room, limit, seen):
    for n in "123":
        ada.say(room, f"@ada {n}")
    ada.schedule(room, every_seconds=60, history_limit=limit)
    clock.tick(minutes=1)
    assert [said["text"][-1] for said in brief(*start()).history] == seen


def test_model_covers_a_whole_team_for_that_run_only(clock, owner, ada, room, cheap):
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    ada.schedule(room, "at 11 @crew report", model="cheap")
    clock.tick(hours=1)
    ada.say(room, "@ops thanks")
    assert sorted(attempt.model for attempt in answer_all()) == ["", "cheap", "cheap"]


def test_agent_without_autonomy_is_left_out_and_none_left_holds_it(clock, owner, ada, room):
    owner.patch("agents/ops", {"autonomy": False})
    both, alone = ada.schedule(room, "at 11 @ops @lead go"), ada.schedule(room, "at 11 @ops go")
    assert "Autonomy is off for ops" in str(both["warnings"])
    assert "It is held" in alone["warnings"][1]
    clock.tick(hours=1)
    assert [attempt.agent.name for attempt in answer_all()] == ["lead"]
    clock.tick(days=3)
    owner.patch("agents/ops", {"autonomy": True})
    clock.tick()
    assert ada.outcomes(alone) == ["posted"]


def test_changing_only_the_cron_keeps_the_rest(ada, room):
    before = ada.schedule(room, cron="0 9 * * *", timezone="Asia/Tokyo", silent=True)
    after = edit(ada, before, cron="0 20 * * *")
    assert (after["timezone"], after["text"], after["silent"]) == ("Asia/Tokyo", "@ops check", True)
    assert after["fire_at"] == "2027-01-13T11:00:00Z"
    assert edit(ada, before, timezone="UTC")["fire_at"] == "2027-01-13T20:00:00Z"


def test_edit_cannot_change_its_type(ada, room):
    daily, once = ada.schedule(room, "daily at 9 x"), ada.schedule(room, "at 11 x")
    assert "can't be made one-time" in edit(ada, daily, 400, request="tomorrow at 9")["detail"]
    assert "can't be made recurring" in edit(ada, once, 400, cron="0 9 * * *")["detail"]
    assert edit(ada, once, request="move it to Friday")["fire_at"] == "2027-01-15T11:00:00Z"


def test_edit_replays_nothing(clock, ada, room):
    schedule = ada.schedule(room, "every 10 minutes x")
    clock.skip(minutes=35)
    assert edit(ada, schedule, text="y")["fire_at"] == "2027-01-13T10:40:00Z"
    clock.tick()
    assert [(f["outcome"], f["count"]) for f in ada.firings(schedule)] == [("missed", 3)]


@pytest.mark.parametrize(("verb", "text"), [("approve", "y"), ("deny", "x"), (None, "x")])
def test_agents_edit_awaits_approval_and_is_undone_without(clock, owner, lead, verb, text):
    owner.patch("agents/lead", {"builtin_tools": ["scheduler"], "permission_mode": "manual"})
    schedule = owner.schedule("lead", "Fridays at 9 x")
    assert edit(lead, schedule, request="Mondays at 9 y")["status"] == "awaiting_approval"
    lead.steer(schedule, "run", 403)
    owner.steer(schedule, verb) if verb else clock.tick(days=1)
    after = owner.again(schedule)
    day = "18" if verb == "approve" else "15"
    assert (after["status"], after["text"], after["fire_at"][8:10]) == ("pending", text, day)


def test_it_ends_with_its_creator_unless_it_has_none(clock, owner, ada, person, room):
    bob, eve = person("bob"), person("eve")
    for name in ("bob", "eve"):
        owner.post(f"conversations/{room}/members", {"name": name})
    *theirs, legacy = (each.schedule(room, "daily at 11 x") for each in (ada, bob, eve, ada))
    Wakeup.objects.filter(pk=legacy["id"]).update(created_by=None, author=None)
    owner.delete(f"conversations/{room}/members/ada")
    remove_principal(bob.principal)
    Principal.objects.filter(name="eve").update(is_active=False)
    clock.tick(hours=1)
    assert [owner.again(each)["status"] for each in theirs] == ["cancelled"] * 3
    assert owner.outcomes(legacy) == ["posted"]
    assert len(owner.notices(room)) == 3


def test_morning_check_does_not_run_at_night(
    clock, ada, room, caplog, django_capture_on_commit_callbacks
):
    caplog.set_level(logging.INFO)
    short = ada.schedule(room, "daily at 11 x", catch_up_seconds=1800)
    long = ada.schedule(room, "daily at 11 y", catch_up_seconds=86_400)
    with django_capture_on_commit_callbacks(execute=True):
        clock.tick(hours=12, minutes=10)
    assert (ada.outcomes(short), ada.outcomes(long)) == (["missed"], ["posted"])
    assert {ada.again(each)["fire_at"] for each in (short, long)} == {"2027-01-14T11:00:00Z"}
    assert "11 hours 10 minutes late" in ada.again(short)["last_skipped"]["reason"]
    logged = [record.ids for record in caplog.records if record.message == "Due time"]
    assert (short["id"], "missed") in [(ids["wakeup"], ids["outcome"]) for ids in logged]


def test_missed_times_coalesce_into_the_latest(clock, ada, room):
    schedule = ada.schedule(room, "hourly x")
    clock.tick(hours=5, minutes=30)
    assert [(f["outcome"], f["count"]) for f in ada.firings(schedule)] == [
        ("missed", 4),
        ("posted", 1),
    ]


def test_window_of_zero_drops_only_what_is_late(clock, ada, room, settings):
    settings.WAKEFUL_SCHEDULE_CATCH_UP_SECONDS = 0
    schedule = ada.schedule(room, "hourly x")
    clock.tick(hours=1, seconds=1)
    clock.tick(hours=1, minutes=1)
    assert ada.outcomes(schedule) == ["posted", "missed"]


@pytest.mark.parametrize(("hours", "status"), [(24, "fired"), (26, "failed")])
def test_one_time_has_a_day_of_grace(clock, ada, room, hours, status):
    schedule = ada.schedule(room, "at 11 x")
    clock.tick(hours=hours)
    assert ada.again(schedule)["status"] == status
    assert len(ada.notices(room)) == (status == "failed")


def test_agent_remembers_what_it_sent(clock, owner, ops):
    ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    finish(*start(), "The PR is green. Merge?")
    owner.say("ops", "Yes")
    assert brief(*start()).history[-1]["text"] == "The PR is green. Merge?"


def test_cap_and_idempotency(ada, room, settings):
    settings.WAKEFUL_SCHEDULE_MAX_ACTIVE = 1
    first = ada.schedule(room, "in 5 minutes x", idempotency_key="k")
    assert ada.schedule(room, "in 5 minutes x", 200, idempotency_key="k")["id"] == first["id"]
    ada.schedule(room, "in 6 minutes x", 409, idempotency_key="k")
    ada.schedule(room, "in 6 minutes x", 429)


def test_model_reads_what_the_grammar_cannot_and_is_checked(ada, room, alias, receiver):
    request = "jeden Montag um 8 Uhr @ops Bericht"
    good = {"text": "@ops Bericht", "cron": "0 8 * * 1", "at": None}
    receiver.answers = [
        says(each) for each in (good, good | {"cron": "x"}, good | {"text": "@lead"})
    ]
    schedule = ada.schedule(room, request)
    assert (schedule["cron"], schedule["mentions"]) == ("0 8 * * 1", ["ops"])
    assert "A model (default) read this" in schedule["warnings"][1]
    for _ in range(2):
        assert "could not read it either" in ada.schedule(room, request, 400)["detail"]
    ada.schedule(room, "03/04 at 9 x", 400)
    assert len(receiver.calls) == 3


@pytest.mark.parametrize(
    ("request_", "text"),
    [
        ("change the text to: ask if the same task failed", "ask if the same task failed"),
        ("see that both logs have the same text", "see that both logs have the same text"),
        ("same time but check the disks", "check the disks"),
        ("check the disks, keep the same time", "check the disks"),
        ("run the tests instead", "run the tests"),
        ("change the task to: sum up the 3pm meeting", "sum up the 3pm meeting"),
        ("make this schedule visible again", "@ops check"),
        ("don't make it silent", "@ops check"),
        ("run every 30 minutes instead", "@ops check"),
        ("10am instead of 9am", "@ops check"),
        ("can you change the time from 9am to 10am", "@ops check"),
        ("keep everything the same but move it to 10am from now on", "@ops check"),
        ("at 8am, same task", "@ops check"),
        ("every weekday at 8am keep the same task", "@ops check"),
    ],
)
def test_edit_keeps_every_word_of_a_new_task(clock, ada, room, request_, text):
    schedule = ada.schedule(room, cron="0 9 * * *")
    assert ada.patch(f"schedules/{schedule['id']}", {"request": request_})["text"] == text


@pytest.mark.parametrize("words", ["use model cheap", "pause", "same task but sooner"])
def test_words_about_the_schedule_do_not_become_its_task(clock, ada, room, words):
    schedule = ada.schedule(room, cron="0 9 * * *")
    refusal = ada.patch(f"schedules/{schedule['id']}", {"request": words}, 400)
    assert "was not understood" in refusal["detail"]


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("never silently drop a job", "never silently drop a job"),
        ("don't close tickets quietly", "don't close tickets quietly"),
        ("check the disks, don't do it silently", "check the disks"),
    ],
)
def test_denied_silence_is_no_silence(clock, ada, room, task, text):
    schedule = ada.schedule(room, f"daily at 9am {task}")
    assert (schedule["text"], schedule["silent"]) == (text, False)


def test_unknown_names_are_not_passed_over(clock, ada, room):
    assert "'opz' can't be mentioned" in ada.schedule(room, "at 11 @opz check", 400)["detail"]
    assert "called @nasa" in str(ada.schedule(room, "at 11 @ops read @nasa")["warnings"])
    assert "model" in ada.schedule(room, "at 11 @ops check", 400, model="nope")["fields"]


@pytest.mark.parametrize(
    ("task", "status"),
    [
        ("see whether the disk is full; if so, @opz clean it", 400),
        ("when the queue is long then @opz drain it", 400),
        ("see whether the disk is full; if so, @ops clean it", 201),
        ("see if Bob, @nasa or @esa has posted", 201),
    ],
)
def test_name_that_gets_an_order_after_a_condition_must_be_known(ada, room, task, status):
    ada.schedule(room, f"every hour, {task}", status)


def test_new_task_is_posted_as_whoever_wrote_it(clock, owner, ada, room):
    moved, rewritten = (ada.schedule(room, f"daily at {n}am report") for n in (10, 11))
    owner.patch(f"schedules/{moved['id']}", {"request": "at 10:30am"})
    owner.patch(f"schedules/{rewritten['id']}", {"text": "Resign"})
    clock.tick(hours=1)
    assert [message["author"] for message in ada.messages(room)] == ["ada", "owner"]


@pytest.mark.parametrize(
    ("cron", "in_a_folder", "setting", "window"),
    [
        ("0 11 13 * *", False, None, timedelta(days=7)),
        ("0 11 * * 3", False, None, timedelta(days=3.5)),
        ("0 11 * * 1-5", False, None, timedelta(hours=1)),
        ("0 11 * * *", False, None, timedelta(hours=1)),
        ("0 11 * * *", True, None, timedelta(hours=12)),
        ("0 11 13 * *", False, 3600, timedelta(hours=1)),
        ("0 11 * * *", True, 3600, timedelta(hours=1)),
    ],
)
@pytest.mark.parametrize(("over", "outcome"), [(0, "posted"), (1, "missed")])
def test_rare_job_and_job_in_a_folder_outlast_a_sleep(
    clock, settings, ada, room, cron, in_a_folder, setting, window, over, outcome
):
    settings.WAKEFUL_SCHEDULE_CATCH_UP_SECONDS = setting
    schedule = ada.schedule(room, cron=cron)
    Conversation.objects.filter(pk=room).update(directory="/code" if in_a_folder else None)
    clock.tick(hours=1, minutes=over, seconds=window.total_seconds())
    assert ada.outcomes(schedule) == [outcome]
