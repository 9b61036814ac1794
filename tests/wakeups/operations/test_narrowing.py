"""What a run sets is at most as wide as that run."""

import pytest

from tests.support.clients import answer_all, finish, inside, start

pytestmark = pytest.mark.usefixtures("clock")

FEW = ["set_reminder", "Read"]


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
    assert "have no more: set_reminder and Read" in run.remind(delay_seconds=60)["warnings"][-1]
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


def test_its_snooze_stays_narrowed_through_a_manual_run_and_the_nags(clock, narrow, owner):
    run, tools_of_later_runs = narrow
    daily = owner.schedule("lead", "daily at 9 look", overlap="allow", nag_seconds=600)
    run.steer(daily, "snooze"), owner.steer(daily, "run")
    assert tools_of_later_runs() + tools_of_later_runs() == [FEW] * 3
