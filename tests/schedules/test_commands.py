import re

import pytest

from tests.support.clients import inside, start
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def id_in(answer):
    return re.search(r"sch_\w{6}", answer)[0]


@pytest.mark.parametrize(
    ("request_", "cron", "told"),
    [
        ("Every hour, @shell check server status", "0 * * * *", "Visible"),
        ("Daily at 9am, @finance market report", "0 9 * * *", "History: full"),
        (
            "Weekly on Friday, @analyst prepare weekly summary",
            "0 9 * * 5",
            "prepare weekly summary",
        ),
        (
            'Every 5 minutes, check if I got an email about "urgent"; if so, @phone_agent call me',
            "*/5 * * * *",
            'check if I got an email about "urgent"; if so, @phone_agent call me',
        ),
        (
            "Every 10 minutes, check whether Bitcoin dropped below $40k; if so, @crypto_agent "
            "notify me",
            "*/10 * * * *",
            "dropped below $40k",
        ),
        (
            "Every 5 minutes, quietly check the inbox for urgent messages and report only when "
            "one arrives",
            "*/5 * * * *",
            "Silent",
        ),
        (
            "Daily at 9am, silently check whether the backup failed and report failures",
            "0 9 * * *",
            "Silent",
        ),
        ("Every hour, @ops check deployment health with no history", "0 * * * *", "History: none"),
        (
            "Daily at 9am, @research summarize AI news with only the last 5 messages",
            "0 9 * * *",
            "History: last 5 messages",
        ),
        ("If the site goes down, @ops restart it", "*/15 * * * *", "no cadence"),
    ],
)
def test_schedule_command(owner, ada, room, agent, request_, cron, told):
    names = re.findall(r"@(\w+)", request_)
    for name in set(names) - {"ops"}:
        agent(name)
        owner.post(f"conversations/{room}/members", {"name": name})
    answer = ada.command(room, f"!schedule {request_}")
    schedule = ada.get(f"schedules/{id_in(answer)}")
    assert (schedule["cron"], schedule["mentions"]) == (cron, names)
    assert all(words in answer for words in (told, "(UTC)", "Next: ", "Model: default"))
    assert start() == []


@pytest.mark.parametrize(
    "alias",
    [
        "list_schedules",
        "listschedules",
        "list-schedules",
        "list_schedule",
        "listschedule",
        "list-schedule",
        "inspect_schedules",
        "inspectschedules",
        "inspect-schedules",
        "inspect_schedule",
        "inspectschedule",
        "inspect-schedule",
        "List_Schedules",
    ],
)
def test_list_aliases(ada, room, alias, cheap):
    schedule = ada.schedule(room, "daily at 9 quietly @ops check", model="cheap")
    assert re.search(
        rf"{schedule['id']}.*Silent.*Model: cheap", ada.command(room, f"!{alias}"), re.S
    )


@pytest.mark.parametrize("joiner", ["_", "-", ""])
def test_any_member_edits_and_cancels(owner, ada, room, joiner):
    id = owner.schedule(room, "daily at 9 @ops check")["id"]
    assert "Every day at 10:00" in ada.command(room, f"!edit{joiner}schedule {id.upper()} at 10am")
    assert "Cancelled" in ada.command(room, f"!cancel{joiner}schedule {id.removeprefix('sch_')}")
    assert ada.get("schedules") == []


@pytest.mark.parametrize(
    ("words", "changes"),
    [
        ("keep the same schedule but restore full history", {"history_limit": None}),
        ("use unlimited history", {"history_limit": None}),
        ("make this schedule visible", {"silent": False}),
        ("make this schedule silent", {}),
        ("keep the same schedule", {}),
        ("change the time to 10:30", {"cron": "30 10 * * 1"}),
        ("every Friday", {"cron": "0 7 * * 5"}),
        ("change the task to count the disks", {"text": "count the disks"}),
        ("@lead", {"text": "@lead check the disks", "mentions": ["lead"]}),
        (
            "every weekday at 8am check build status with no history",
            {
                "cron": "0 8 * * 1-5",
                "text": "check build status",
                "history_limit": 0,
            },
        ),
    ],
)
def test_edit_keeps_what_it_omits(ada, room, words, changes, cheap):
    request = "Mondays at 7am Tokyo time quietly @ops check the disks, with the last 5 messages"
    before = ada.schedule(room, request, model="cheap")
    answer = ada.command(room, f"!edit_schedule {before['id']} {words}")
    is_new = any(before[name] != value for name, value in changes.items())
    assert answer.startswith("Changed" if is_new else "Unchanged")
    kept = ("cron", "text", "mentions", "silent", "history_limit", "model", "timezone")
    after = ada.again(before)
    assert {n: after[n] for n in kept} == {n: before[n] for n in kept} | changes


def test_thread_filters_the_list_but_is_no_boundary(ada, room):
    one, other = (ada.say(room, "@ada")["id"] for _ in range(2))
    ids = [id_in(ada.command(room, "!schedule daily at 9 x", thread=t)) for t in (one, other, None)]
    listing = ada.command(room, "!list_schedules", thread=one)
    assert [id in listing for id in ids] == [True, False, True]
    assert "Cancelled 3 schedules" in ada.command(room, "!cancel_schedule all", thread=one)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("!help schedule", "!edit_schedule ID REQUEST"),
        ("!help", "!snooze"),
        ("!schedule", "Say when and what"),
        ("!schedule tomorrow at 9", "Say what is to be done"),
        ("!schedule soon tidy up", "No time was found"),
        ("!schedule every 30 seconds x", "at least 1 minute apart"),
        ("!schedule daily at 9 @eve x", "not a member"),
        ("!schedul daily at 9 x", "Did you mean `!schedule REQUEST`"),
        ("!cancel_schedule nope", "There is no schedule"),
    ],
)
def test_answers_that_store_nothing(ada, person, room, typed, told):
    person("eve")
    assert told in ada.command(room, typed)
    assert not Wakeup.objects.exists()


def test_only_a_persons_own_message_is_a_command(clock, ada, lead, room):
    lead.say(room, "!schedule daily at 9 x")
    ada.timer(room, text="!schedule daily at 9 x", after_seconds=10)
    clock.tick(seconds=10)
    assert ada.get("schedules") == []


def test_tools(owner, ada, room, cheap):
    owner.patch("agents/lead", {"builtin_tools": ["scheduler"]})
    ada.say(room, "Watch the deploy")
    tool = inside(*start()).tool
    request = "every hour @ops check deployment health"
    made = tool("schedule", request=request, new_thread=False, history_limit=0, model="cheap")
    id, same = made["schedule"]["id"], "keep the same schedule and task"
    assert (made["schedule"]["history_limit"], made["schedule"]["conversation"]) == (0, room)
    for model, kept in [("other", "other"), (None, "other"), ("", "")]:
        edited = tool("edit_schedule", task_id=id, request=same, model=model, history_limit=None)
        assert edited["schedule"] | {"model": kept, "history_limit": 0} == edited["schedule"]
    assert [each["id"] for each in tool("list_schedules")["schedules"]] == [id]
    assert tool("cancel_schedule", schedule_id=id)["schedule"]["status"] == "cancelled"


def test_cancel_may_have_a_comment_and_an_edit_says_who_answers(ada, room):
    id = ada.schedule(room, "daily at 9 @ops check")["id"]
    assert "Answered by ops" in ada.command(room, f"!edit_schedule {id} check the disks")
    assert "Cancelled 1 schedule" in ada.command(room, "!cancel_schedule all # All in the room")
