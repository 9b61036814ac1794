import json
import shlex

import pytest

from tests.support.clients import inside, start
from wakeful.auth.tokens import identify
from wakeful.errors import Forbidden
from wakeful.tools.registry import TOOLS, tools_of
from wakeful.wakeups.models import Wakeup

pytestmark = pytest.mark.usefixtures("clock")


def groups_of(client):
    return {tool.group for tool in tools_of(identify(client.key))}


def test_agent_sets_lists_and_cancels_a_reminder(owner, ops):
    owner.patch("me", {"timezone": "Asia/Tokyo"})
    result = ops.tool("set_reminder", agent_name="ops", message="PR", delay_seconds=7200)
    assert result["local_time"] == "Wed 13 Jan 2027, 21:00 (Asia/Tokyo)"
    assert result["reminder"]["local_time"] == "2027-01-13T21:00:00+09:00"
    assert "No cluster is running" in result["warning"]
    id = result["reminder"]["id"]
    assert [each["id"] for each in ops.tool("list_reminders")["reminders"]] == [id]
    assert ops.tool("cancel_reminder", reminder_id=id)["reminder"]["status"] == "cancelled"
    assert ops.tool("list_reminders")["reminders"] == []
    assert len(ops.tool("list_reminders", status="ALL")["reminders"]) == 1


def test_held_reminder_says_so(agent):
    result = agent("new", autonomy=False).tool("set_reminder", message="x", delay_seconds=60)
    assert result["reminder"]["autonomy_hold"]
    assert "autonomy is off" in result["warning"]


def test_agent_sees_only_its_granted_tools(lead, ops):
    assert (groups_of(ops), groups_of(lead)) == ({"reminders"}, {"reminders", "task_collaboration"})


def test_allowed_tools_narrow_a_run(clock, lead):
    lead.remind(delay_seconds=60, allowed_tools=["mcp__wakeful__timer_list", "Read"])
    clock.tick(minutes=1)
    working = inside(*start())
    assert [tool.name for tool in tools_of(identify(working.key))] == ["timer_list"]
    assert working.tool("set_reminder", message="x", delay_seconds=60)["error"] == "forbidden"


def test_timer_goes_where_the_agent_is_working(ada, room):
    ada.say(room, "Remind me")
    working = inside(*start())
    timer = working.tool("timer_create", text="Report", after_seconds=300)["timer"]
    assert (timer["conversation"], timer["author"]) == (room, "owner")
    assert [each["id"] for each in working.tool("timer_list")["timers"]] == [timer["id"]]


@pytest.mark.parametrize("nothing", [0, "0", "", " ", None, "null", []])
def test_placeholders_in_unused_arguments_are_dropped(lead, nothing):
    unused = ["after_seconds", "at", "timezone", "mentions", "discussion_seconds", "conversation"]
    result = lead.tool("timer_create", text="x", cron="0 9 * * *", **dict.fromkeys(unused, nothing))
    assert result["timer"]["cron"] == "0 9 * * *"


@pytest.mark.parametrize("mentions", ["lead", "@Lead", ["lead"], '["lead"]'])
def test_other_spellings_are_understood(lead, mentions):
    result = lead.tool("Timer-Create", Text="x", after_seconds="7200", mentions=mentions)
    assert (result["timer"]["fire_at"], result["timer"]["mentions"]) == (
        "2027-01-13T12:00:00Z",
        ["lead"],
    )


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"delay_seconds": 60, "fire_at": "2027-01-14T09:00"}, "delay_seconds and fire_at were"),
        ({"delay_seconds": "banana"}, "delay_seconds: 'banana' is not an exact duration"),
        ({"delay_seconds": True}, "delay_seconds: A valid integer"),
        ({"fire_at": 1799920800}, "is a number, not a date and time. Send an ISO 8601"),
        ({"delay_second": 60}, "Did you mean delay_seconds?"),
        ({"delay_seconds": 0}, "exactly one of delay_seconds or fire_at"),
        ({"delay_seconds": 60, "model": "--help"}, "is not a name"),
    ],
)
def test_mistake_is_told_what_to_send_and_the_time(ops, arguments, told):
    result = ops.tool("set_reminder", message="x", **arguments)
    assert (result["success"], result["now"]) == (False, "2027-01-13T10:00:00+00:00")
    assert told in result["detail"]
    assert "now Wed 13 Jan 2027, 10:00" in result["detail"]
    assert not Wakeup.objects.exists()


def test_idempotency_key_is_one_as_argument_and_as_header(ops):
    first = ops.remind(delay_seconds=60, idempotency_key="k")
    again = ops.tool(
        "set_reminder", message="Check the PR", delay_seconds="60", **{"Idempotency-Key": "k"}
    )
    body = {"message": "Check the PR", "delay_seconds": 60}
    third = ops.post("agents/ops/reminders", body, 200, {"Idempotency-Key": "k"})
    assert first["id"] == again["reminder"]["id"] == third["id"]


def test_misspelt_tool_is_corrected(ops):
    assert "Use set_reminder." in ops.tool("set_remindr")["detail"]


def test_descriptions_are_short():
    assert all(len(tool.description) < 400 for tool in TOOLS.values())


def test_command_lines(wakeful, room, ada):
    def call(line, status=0):
        return json.loads(wakeful("tool", "call", *shlex.split(line), status=status))

    arguments = {"conversation": room, "text": "Up", "cron": "55 9 * * 1-5", "mentions": ["lead"]}
    made = call(f"timer_create --principal me --manager --args '{json.dumps(arguments)}'")
    hers = ada.timer(ada.post("conversations", {"name": "own"})["id"], after_seconds=60)
    assert len(call("timer_list --principal me")["timers"]) == 1
    assert len(call("timer_list --principal me --manager")["timers"]) == 2
    for id in (made["timer"]["id"], hers["id"]):
        line = f"timer_cancel --principal me --manager --args '{json.dumps({'timer_id': id})}'"
        assert call(line)["timer"]["status"] == "cancelled"
    assert "not valid JSON" in call("timer_list --args {", status=1)["detail"]
    with pytest.raises(Forbidden):
        call("timer_list --principal lead --manager")
