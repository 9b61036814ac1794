"""What a run sets, mentions or sets off is at most as wide as that run."""

import pytest

from tests.support.clients import answer_all, finish, inside, start
from wakeful.conversations.models import Execution

pytestmark = pytest.mark.usefixtures("clock")

FEW = [
    *("set_reminder", "timer_create", "schedule", "edit_reminder", "edit_schedule"),
    *("steer_wakeup", "emit_event", "Read"),
]


@pytest.fixture
def narrow(clock, owner, lead):
    """The client of a run that may use only a few tools, and a function that ends the run."""
    owner.patch("agents/lead", {"builtin_tools": ["task_collaboration", "scheduler"]})
    lead.remind(delay_seconds=60, allowed_tools=FEW)
    clock.tick(minutes=1)
    (attempt,) = start()

    def tools_of_later_runs():
        finish(attempt)
        clock.tick(minutes=10)
        return [run.allowed_tools for run in answer_all()]

    return inside(attempt), tools_of_later_runs


def test_every_kind_that_it_sets_is_narrowed(narrow):
    run, tools_of_later_runs = narrow
    assert (
        "have no more: set_reminder, timer_create" in run.remind(delay_seconds=60)["warnings"][-1]
    )
    run.timer("lead", after_seconds=60), run.schedule("lead", "in 5 minutes look")
    run.remind(delay_seconds=600, allowed_tools=["Read", "Bash"])
    assert tools_of_later_runs() == [FEW, FEW, FEW, ["Read"]]


def test_what_it_rewrites_runs_or_snoozes_is_narrowed(narrow, owner, lead):
    run, tools_of_later_runs = narrow
    run.edit(lead.remind(delay_seconds=60), message="Other")
    run.edit(run.remind(delay_seconds=60), allowed_tools=None)
    daily = owner.schedule("lead", "daily at 9 look", overlap="allow")
    run.steer(daily, "run"), run.steer(daily, "snooze")
    assert tools_of_later_runs() == [FEW] * 4
    assert owner.again(daily)["allowed_tools"] is None


def test_narrowing_lasts_until_a_person_lifts_it(narrow, owner):
    schedule = narrow[0].schedule("lead", "daily at 9 look")
    assert owner.edit(schedule, request="at 10am")["allowed_tools"] == FEW
    assert owner.edit(schedule, text="Look again")["allowed_tools"] == FEW
    assert narrow[0].edit(schedule, allowed_tools=None)["allowed_tools"] == FEW
    assert owner.edit(schedule, allowed_tools=None)["allowed_tools"] is None


def test_its_snooze_and_the_nags_after_it_are_narrowed_but_no_manual_run(clock, narrow, owner):
    run, tools_of_later_runs = narrow
    daily = owner.schedule("lead", "daily at 9 look", overlap="allow", nag_seconds=600)
    run.steer(daily, "snooze"), owner.steer(daily, "run")
    assert tools_of_later_runs() + tools_of_later_runs() == [None, FEW, FEW]


def test_whom_it_mentions_is_as_narrow(clock, owner, ops, narrow):
    run, _ = narrow
    owner.post("conversations/lead/members", {"name": "ops"}), owner.say("lead", "@owner hello")
    run.say("lead", "@ops go")
    finish(Execution.objects.running().get(), "@ops go on")
    assert [each.allowed_tools for each in answer_all()] == [FEW] * 2


def test_what_its_event_or_its_end_sets_off_is_as_narrow(clock, owner, narrow):
    run, tools_of_later_runs = narrow
    leader = Execution.objects.running().get().wakeup_id
    follower = owner.schedule("lead", text="Publish", after=leader)
    assert "sets off have no more" in follower["warnings"][-1]
    owner.schedule(
        "lead", text="Deploy", on_event="ci", debounce_seconds=30, nag_seconds=600, max_nags=1
    )
    run.emit(None), owner.emit("lead")
    assert tools_of_later_runs() + tools_of_later_runs() == [FEW] * 3
    owner.emit("lead")
    assert tools_of_later_runs() == [None]


def test_any_edit_of_it_narrows_and_it_resumes_nothing_wider(owner, narrow):
    run, _ = narrow
    daily = owner.steer(owner.schedule("lead", "daily at 9 look"), "pause")
    run.steer(daily, "resume", 403), run.steer(daily, "pause", 403, until="2027-01-13T10:05")
    assert run.edit(daily, request="every 5 minutes")["allowed_tools"] == FEW
    run.steer(daily, "resume")


def test_it_replaces_by_name_only_its_own_without_the_tool_that_edits(clock, owner, lead):
    owner.patch("agents/lead", {"builtin_tools": ["scheduler"]})
    owner.steer(lead.remind(delay_seconds=60, allowed_tools=["mcp__wakeful__schedule"]), "run")
    owner.schedule("lead", "daily at 9 look", name="theirs")
    run = inside(*start())
    run.schedule("lead", "daily at 8 look", 409, name="theirs")
    (
        run.schedule("lead", "daily at 8 look", name="own"),
        run.schedule("lead", "daily at 7 look", 200, name="own"),
    )
