"""An agent that can't be reached is down, once. These tests drive the real dispatcher."""

from collections import Counter
from datetime import timedelta
from threading import Event

import pytest
from django.utils import timezone

from tests.support.clients import answer_all, finish, metrics_for, path_of, start
from tests.support.webhooks import HANG_UP, Answer, Receiver
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution
from wakeful.notifications.models import Notification
from wakeful.runners.outcomes import Failed, Unreachable, timed_out
from wakeful.runs.outages import report_absences
from wakeful.runs.settle import give_up_waiting
from wakeful.upkeep import doctor

pytestmark = pytest.mark.usefixtures("clock")

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
REFUSED = Unreachable("Its webhook answered 503.")


@pytest.fixture
def hook(owner, ops, bot):
    """The webhook of ops and of the product's agent. It answers 503. The owner has a channel."""
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9/"})
    with Receiver(keeps_connections=True) as receiver:
        for name in ("ops", "bot"):
            owner.patch(f"agents/{name}", {"webhook_url": receiver.url})
        receiver.answers = [Answer(503)]
        yield receiver


def queue_for_users(bot, clock, count):
    item = {"message": "Go", "delay_seconds": 60}
    for first in range(0, count, 1000):
        bot.batch([item | {"conversation_key": n} for n in range(first, min(first + 1000, count))])
    clock.tick(minutes=1)


def alerts():
    return list(
        Notification.objects.exclude(severity="info")
        .order_by("id")
        .values_list("severity", flat=True)
    )


def statuses():
    return Counter(Execution.objects.values_list("status", flat=True))


def test_ten_minutes_of_503_cost_few_calls_and_lose_no_run(clock, by_hand, owner, bot, hook):
    owner.patch("agents/bot", {"capacity": 30})
    queue_for_users(bot, clock, 500)
    by_hand.run_for(clock, timedelta(seconds=90))
    assert alerts() == ["failure"]
    by_hand.run_for(clock, timedelta(seconds=510))
    assert len(hook.calls) < 30 + 30
    assert len({call.json["conversation"] for call in hook.calls}) == len(hook.calls)
    assert owner.get("agents/bot")["down_since"] == "2027-01-13T10:01:00Z"
    assert "wakeful_agents_down 1.0" in metrics_for(owner)
    assert "bot has been down since" in next(doctor.agents())

    is_counted, waves = Event(), []
    hook.answers = [lambda call: is_counted.wait() and Answer()]
    clock.skip(seconds=30)
    while by_hand.step() and len(waves) < 6:
        waves.append(len(by_hand.calls))
        is_counted.set(), by_hand.wait_for_calls(), is_counted.clear()
    is_counted.set()
    assert waves == [1, 2, 4, 8, 16, 30]
    by_hand.run_for(clock, MINUTE)
    assert (statuses(), alerts()) == ({"succeeded": 500}, ["failure", "success"])
    assert owner.get("agents/bot")["down_since"] is None


def test_retry_after_is_honoured_and_the_alert_does_not_wait(clock, by_hand, bot, hook):
    hook.answers = [Answer(503, headers={"Retry-After": "600"})]
    queue_for_users(bot, clock, 20)
    by_hand.run_for(clock, timedelta(seconds=90))
    assert alerts() == ["failure"]
    by_hand.run_for(clock, timedelta(seconds=509))
    assert len(hook.calls) == 3
    by_hand.run_for(clock, timedelta(seconds=2))
    assert len(hook.calls) == 4


def test_connections_that_break_are_an_outage_too(clock, by_hand, bot, hook):
    hook.answers = [HANG_UP]
    queue_for_users(bot, clock, 40)
    by_hand.run_for(clock, 5 * MINUTE)
    assert (statuses(), alerts()) == ({"queued": 40}, ["failure"])


def test_short_outage_alerts_nobody_and_keeps_the_order(clock, by_hand, ada, room, hook):
    for text in ("@ops one", "@ops two", "@ops three"):
        ada.say(room, text)
    by_hand.run_for(clock, timedelta(seconds=20))
    hook.answers, hook.calls[:] = [Answer()], []
    by_hand.run_for(clock, 2 * MINUTE)
    assert [call.json["text"] for call in hook.calls] == ["@ops one", "@ops two", "@ops three"]
    assert alerts() == ada.notices(room) == []


def test_long_probe_that_goes_well_raises_no_alarm(clock, by_hand, ada, room, hook):
    ada.say(room, "@ops one"), ada.say(room, "@ops two")
    finish(*start(), REFUSED)
    hook.answers = [lambda call: hook.closing.wait() and Answer()]
    for _ in range(30):
        clock.skip(seconds=4), by_hand.step()
    assert (statuses(), alerts()) == ({"running": 1, "queued": 1}, [])


def test_run_that_is_always_refused_delays_no_other(clock, by_hand, owner, bot, hook):
    hook.answers = [lambda call: Answer(503 if call.json["text"] == "Poison" else 200)]
    bot.set("a", message="Poison"), clock.tick(minutes=1)
    by_hand.run_for(clock, timedelta(seconds=10))
    bot.steer(bot.set("b"), "run")
    by_hand.run_for(clock, timedelta(seconds=10))
    assert statuses() == {"queued": 1, "succeeded": 1}
    by_hand.run_for(clock, 3 * MINUTE)
    bot.steer(bot.set("a"), "run"), by_hand.drain()
    assert (statuses(), alerts()) == ({"queued": 1, "succeeded": 2}, [])
    assert owner.get("agents/bot")["down_since"] is None
    assert len(bot.get("executions?waiting_for=retry")) == 1
    by_hand.run_for(clock, 10 * MINUTE)
    assert alerts() == ["warning"]


@pytest.mark.parametrize("poisons", [1, 3])
def test_runs_that_are_always_refused_do_not_block_their_thread(
    clock, by_hand, owner, ada, room, hook, poisons
):
    hook.answers = [lambda call: Answer(503 if "poison" in call.json["text"] else 200)]
    for _ in range(poisons):
        ada.say(room, "@ops poison")
    for _ in range(6):
        ada.say(room, "@ops hello"), by_hand.run_for(clock, 2 * MINUTE)
    assert statuses() == {"queued": poisons, "succeeded": 6}
    assert owner.get("agents/ops")["down_since"] is None


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "30"}])
def test_agent_that_answers_once_and_fails_again_is_down_again(clock, by_hand, bot, hook, headers):
    refusal = Answer(503, headers=headers)
    hook.answers = [refusal]
    queue_for_users(bot, clock, 20)
    by_hand.run_for(clock, 10 * MINUTE)
    hook.answers, hook.calls[:] = [lambda _: refusal if len(hook.calls) > 1 else Answer()], []
    by_hand.run_for(clock, 10 * MINUTE)
    assert len(hook.calls) < 35
    assert {run["waiting_for"] for run in bot.get("executions?status=queued")} == {"agent_down"}


def test_agent_whose_probes_time_out_is_told_of(clock, bot, hook):
    queue_for_users(bot, clock, 10)
    answer_all(REFUSED), clock.skip(seconds=1)
    (probe,) = start()
    clock.skip(minutes=15), finish(probe, timed_out(900))
    assert (start(), report_absences(timezone.now())) == ([], True)
    assert "failure" in alerts()


def test_those_who_wait_are_told_why(clock, by_hand, as_, owner, ada, room, hook):
    owner.post("channels", {"person": "ada", "url": "json://127.0.0.1:9/ada"})
    check = owner.schedule(room, cron="1 * * * *", silent=True)
    clock.tick(minutes=1)
    by_hand.run_for(clock, 2 * MINUTE)
    ada.say(room, "@ops are you there?")
    by_hand.run_for(clock, MINUTE)
    assert [run["waiting_for"] for run in ada.get("executions")] == ["agent_down"] * 2
    for shown in (
        as_(ada).get(f"/conversations/{room}").text,
        as_(ada).get("/agents/ops").text,
        as_(ada).get("/", follow=True).text,
        str(ada.get(f"{path_of(check)}/why")["holds"]),
        ada.again(check)["warnings"][-1],
        *ada.notices(room),
    ):
        assert "has been down since" in shown
        assert "answered 503" in shown
    hook.answers = [Answer(200, {"reply": ""})]
    by_hand.run_for(clock, MINUTE)
    told = Notification.objects.values_list("channel__person__name", "severity")
    assert Counter(told) == {
        (who, how): 1 for who in ("owner", "ada") for how in ("failure", "success")
    }
    assert len(ada.notices(room)) == 2


def test_what_a_model_said_stays_with_its_run(by_hand, owner, ops):
    owner.say("ops", "Go")
    finish(*start(), Unreachable("It answered 429.", detail="It said: 'SECRET'"))
    assert "SECRET" in owner.get("executions")[0]["error"]
    assert "SECRET" not in str(owner.get("agents/ops"))


@pytest.mark.parametrize("overlap", ["allow", "skip"])
def test_repeats_collapse_and_other_agents_go_on(clock, ada, room, overlap):
    ada.schedule(room, text="@ops @lead look", cron="*/10 * * * *", overlap=overlap)
    for _ in range(6):
        clock.tick(minutes=10)
        for run in start():
            finish(run, REFUSED if run.agent.name == "ops" else "Done")
    runs = Counter((run["agent"], run["status"]) for run in ada.get("executions"))
    assert runs == {("lead", "succeeded"): 6, ("ops", "queued"): 1}


def test_single_times_wait_a_day_and_are_then_retried_in_bulk(clock, by_hand, owner, bot, hook):
    queue_for_users(bot, clock, 120)
    by_hand.run_for(clock, 2 * MINUTE)
    clock.skip(hours=23, minutes=55), by_hand.run_for(clock, MINUTE)
    assert statuses() == {"queued": 120}
    bot.steer(bot.set("late"), "run")
    by_hand.run_for(clock, 3 * MINUTE)
    assert statuses() == {"failed": 120, "queued": 1}
    assert len(bot.get("reminders?status=failed&limit=1000")) == 120
    assert "wakeful retry --failed --agent bot" in " ".join(owner.notices("bot"))

    hook.answers = [Answer()]
    assert bot.post("executions/retry", {"since": "2h"}, 200) == {"retried": 120, "refused": 0}
    by_hand.run_for(clock, MINUTE)
    assert (statuses(), bot.get("reminders?status=failed")) == ({"succeeded": 121}, [])


def test_nothing_is_given_up_untried_after_sleep(clock, by_hand, bot, hook):
    queue_for_users(bot, clock, 10)
    by_hand.run_for(clock, MINUTE)
    clock.skip(days=3), by_hand.run_for(clock, MINUTE)  # The network is not up yet.
    hook.answers = [Answer()]
    by_hand.run_for(clock, MINUTE)
    assert statuses() == {"succeeded": 10}


@pytest.mark.parametrize("trouble", [REFUSED, Failed("Busy.", retry_after=60)])
def test_runs_that_are_given_up_pause_nothing(clock, ada, room, trouble):
    daily = ada.schedule(room, cron="0 11 * * *", catch_up_seconds=86_400)
    for _ in range(30):
        clock.tick(days=1), answer_all(trouble), give_up_waiting(timezone.now())
    assert statuses()["failed"] > 10
    assert (ada.again(daily)["status"], len(ada.notices(room)) >= 1) == ("pending", True)


def test_passing_trouble_delays_that_run_alone(clock, owner, bot):
    owner.patch("agents/bot", {"max_attempts": 1})
    reminder = bot.set("a")
    bot.set("a", message="Next"), clock.tick(minutes=1)
    (run,) = bot.claim()
    shown = bot.finish(run, error="model 503", retry_after_seconds="1200")
    assert (shown["status"], shown["waiting_for"]) == ("queued", "retry")
    bot.finish(*bot.claim())
    clock.skip(seconds=1199)
    assert bot.claim() == []
    clock.skip(seconds=1)
    (again,) = bot.claim()
    assert (again["id"], bot.finish(again)["status"]) == (run["id"], "succeeded")
    assert (bot.again(reminder)["status"], owner.notices("bot")) == ("fired", [])


def test_long_retry_after_is_cut_to_a_day_told_of_and_can_be_ended(clock, owner, ops, hook):
    owner.say("ops", "Go")
    (run,) = answer_all(Failed("Busy.", retry_after=864_000))
    assert (Execution.objects.get().look_at - timezone.now(), alerts()) == (DAY, ["warning"])
    owner.post(f"executions/{run.id}/retry", status=200)
    assert len(answer_all()) == 1


def test_agent_that_now_pulls_is_not_down(clock, owner, bot, hook):
    queue_for_users(bot, clock, 10), answer_all(REFUSED)
    assert owner.patch("agents/bot", {"pull": True})["down_since"] is None
    assert len(bot.post("executions/claim", {"limit": 10}, 200)) == 3


def test_resume_lets_a_run_that_was_under_way_be_tried_again(ada, room):
    builds = ada.schedule(room, on_event="ci")
    ada.emit(room)
    (run,) = start()
    ada.steer(builds, "pause"), ada.steer(builds, "resume"), finish(run, REFUSED)
    assert statuses() == {"queued": 1}


def test_waiting_runs_of_a_person_who_leaves_are_cancelled(clock, owner, ada, room):
    ada.timer(room, text="@ops deploy", after_seconds=60), clock.tick(minutes=1)
    ada.say(room, "@ops and tell me"), owner.say(room, "@ops mine"), answer_all(REFUSED)
    owner.delete(f"conversations/{room}/members/ada")
    assert statuses() == {"cancelled": 2, "queued": 1}


def test_bulk_retry_leaves_what_is_done_or_of_a_person_who_left(clock, owner, ada, room):
    ada.timer(room, text="@ops deploy", after_seconds=60)
    hourly = owner.schedule(room, cron="1 * * * *")
    clock.tick(minutes=1), answer_all(Failed("Broken"))
    owner.steer(hourly, "done"), owner.delete(f"conversations/{room}/members/ada")
    assert owner.post("executions/retry", {}, 200) == {"retried": 0, "refused": 2}


def test_bulk_retry_waits_for_a_series_that_a_person_paused_after_it_paused_itself(
    clock, owner, room
):
    hourly = owner.schedule(room, cron="1 * * * *")
    for _ in range(10):
        clock.tick(hours=1), answer_all(Failed("Broken"))
    owner.steer(hourly, "pause"), owner.post("executions/retry", {}, 200)
    assert answer_all() == []


def test_coordinator_that_is_retried_in_bulk_waits_for_its_team(owner, ada, room):
    owner.post("teams", {"name": "crew", "coordinator": "lead", "members": ["ops"]})
    ada.say(room, "@crew go"), answer_all(Failed("Broken"))
    owner.post("executions/retry", {}, 200)
    (member,) = start()
    finish(member, "Mine")
    assert [run.agent.name for run in (member, *start())] == ["ops", "lead"]


@pytest.mark.parametrize("way", ["retry", "new address"])
def test_person_ends_the_wait(owner, ops, way):
    owner.say("ops", "Go")
    (run,) = answer_all(Unreachable("429", retry_after=3600))
    if way == "retry":
        owner.post(f"executions/{run.id}/retry", status=200)
    else:
        owner.patch("agents/ops", {"webhook_url": "http://127.0.0.1:9/new"})
    assert len(answer_all()) == 1
    assert Agent.objects.get(name="ops").down_since is None


def test_reminder_that_waits_can_be_cancelled(clock, ops):
    reminders = [ops.remind(delay_seconds=60) for _ in range(2)]
    clock.tick(minutes=1), answer_all(REFUSED)
    assert [ops.steer(each, "cancel")["status"] for each in reminders] == ["cancelled"] * 2
    assert statuses() == {"cancelled": 2}
