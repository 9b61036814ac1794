"""Retries, silence, and who hears of an answer."""

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, path_of
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Failed, Usage
from wakeful.workspace.runs import reap

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture(params=["reminder", "timer", "schedule"])
def due(request, clock, owner, ops):
    """Makes a wake-up of each kind in the home of ops, and lets it fire."""

    def make(**fields):
        wakeup = {
            "reminder": lambda: ops.remind(delay_seconds=3600, **fields),
            "timer": lambda: owner.timer("ops", after_seconds=3600, **fields),
            "schedule": lambda: owner.schedule("ops", cron="0 11 * * *", **fields),
        }[request.param]()
        clock.tick(hours=1)
        return wakeup

    return make


def tries_after(clock, seconds, outcome):
    clock.skip(seconds=seconds)
    reap(timezone.now())
    return len(answer_all(outcome))


def test_retries_back_off_and_only_the_last_failure_is_told(clock, owner, due):
    due(retries="2")
    waits = (0, 4, 1, 9)
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in waits] == [1, 0, 1, 0]
    assert owner.notices("ops") == []
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in (1, 600)] == [1, 0]
    assert len(owner.notices("ops")) == 1


@pytest.mark.parametrize(("retries", "max_attempts"), [(0, 3), (3, 1)])
def test_failure_is_final(clock, owner, due, retries, max_attempts):
    owner.patch("agents/ops", {"max_attempts": max_attempts})
    due(retries=retries)
    assert [tries_after(clock, wait, Failed("Boom.")) for wait in (0, 600)] == [1, 0]


def test_cancel_ends_the_retries(clock, owner, due):
    wakeup = due(retries=2)
    answer_all(Failed("Boom."))
    owner.steer(wakeup, "cancel")
    assert tries_after(clock, 600, "Done") == 0


def test_retries_end_with_the_budget(clock, due):
    due(retries=20, daily_budget_usd=1)
    assert sum(tries_after(clock, 600, Failed("Boom.", usage=Usage(0.4))) for _ in range(6)) == 3


def test_retries_follow_an_edit_and_keep_no_chat_waiting(clock, ada, room):
    schedule = ada.schedule(room, cron="0 11 * * *", retries=20)
    clock.tick(hours=1)
    answer_all(Failed("Boom."))
    ada.say(room, "@ops hello")
    assert [run.triggered_by for run in answer_all()] == ["chat"]
    ada.edit(schedule, retries=1)
    assert [tries_after(clock, 600, Failed("Boom.")) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("reply", ["Full mailboxes:\n- alice\n- noreply", "No reply.", "no-reply"])
def test_finding_that_is_like_the_marker_is_kept(clock, owner, ops, reply):
    ops.remind(delay_seconds=60)
    clock.tick(minutes=1)
    answer_all(reply)
    assert owner.texts("ops")[-1] == reply


def test_marker_posts_nothing_and_why_says_so(owner, due):
    wakeup = due()
    answer_all("`NO_REPLY`.")
    assert [each for each in owner.messages("ops") if each["origin"] == "reply"] == []
    assert "with no reply" in str(owner.get(f"{path_of(wakeup)}/why"))


def test_marker_is_a_word_like_any_other_in_chat(owner, ops):
    owner.say("ops", "What do you say when all is well?")
    answer_all("NO_REPLY")
    assert owner.texts("ops")[-1] == "NO_REPLY"


@pytest.mark.parametrize(("reply", "shown"), [("NO_REPLY", []), ("It failed.", ["It failed."])])
def test_silent_reminder_posts_only_findings_and_the_owner_hears_them(
    clock, owner, ops, reply, shown
):
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    ops.remind(delay_seconds=60, silent=True)
    clock.tick(minutes=1)
    answer_all(reply)
    assert owner.texts("ops") == shown
    assert [each.body.partition("\n")[0] for each in Notification.objects.all()] == shown
