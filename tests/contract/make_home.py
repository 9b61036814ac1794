"""At a release: `python -m tests.contract.make_home > tests/contract/homes/VERSION.sql`, and the
same with the argument `mid-flight` into `homes/mid-flight/`.
"""

import os
import sys
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import django
import time_machine

os.environ |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "WAKEFUL_DATABASE_URL": ""}
django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from tests.support.clients import Client, Clock, answer_all, finish, inside, start, take_gates  # noqa: E402
from wakeful.accounts.aliases import add_alias  # noqa: E402
from wakeful.accounts.models import Agent, Principal  # noqa: E402
from wakeful.bridges import inbox, rooms  # noqa: E402
from wakeful.bridges.matrix.service import MATRIX, accept_invitation  # noqa: E402
from wakeful.conversations.models import Conversation, Worktree  # noqa: E402
from wakeful.conversations.threads import thread_of  # noqa: E402
from wakeful.members.agents import add_agent  # noqa: E402
from wakeful.runners.outcomes import Asked, Failed, Reply, Usage  # noqa: E402
from wakeful.runners.questions import Question  # noqa: E402
from wakeful.upkeep.setup import open_workspace  # noqa: E402

NOWHERE = "http://127.0.0.1:9/"


def agent(name, **fields):
    tools = {"builtin_tools": ["scheduler", "task_collaboration"], "permission_mode": "manual"}
    on_host = {} if "webhook_url" in fields else {"command": "echo Awake"}
    return Client.of(add_agent({"name": name, **tools, **fields}, on_host))


def one_of_each_kind(owner, bot, text, seconds):
    return [
        bot.remind(message=text, delay_seconds=seconds),
        owner.timer("bot", text=text, after_seconds=seconds),
        owner.schedule("bot", text=text, at=(timezone.now() + timedelta(0, seconds)).isoformat()),
    ]


def live(owner, clock):
    bot, held = agent("bot", autonomy=True), agent("held")
    Agent.objects.update(command=["echo", "Awake"])
    for outcome in (Reply("Done", usage=Usage(0.02)), Failed("It broke.")):
        one_of_each_kind(owner, bot, "Ended", 60)
        clock.tick(minutes=1)
        answer_all(outcome)
    one_of_each_kind(owner, bot, "Too late", 60)
    clock.tick(days=2)
    start()
    for verb in ("cancel", "pause"):
        for wakeup in one_of_each_kind(owner, bot, verb, 600):
            owner.steer(wakeup, verb)
    held.remind(delay_seconds=60)
    bot.timer("bot", after_seconds=600), bot.schedule("bot", "daily at 9 quietly: Asked")
    bot.remind(message="Due", delay_seconds=60, idempotency_key="once")
    owner.timer("bot", text="Due", cron="0 9 * * 1-5", timezone="Europe/Berlin")
    for rule in [{"cron": "*/5 * * * *"}, {"every_seconds": 90}, {"rrule": "FREQ=HOURLY"}]:
        owner.schedule("bot", text="Due", catch_up_seconds=7200, **rule)


def furnish(owner):
    add_alias({"name": "small", "endpoint": NOWHERE, "model": "small"})
    owner.post("teams", {"name": "crew", "coordinator": "bot", "members": ["held"]})
    owner.post("checks", {"name": "up", "url": NOWHERE})
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9"})
    owner.say("bot", "In a thread", thread=owner.say("bot", "!help")["id"])
    settings.WAKEFUL_MATRIX_ALLOWED = ["example.org"]
    accept_invitation("!room", "@ada:example.org")
    inbox.take(MATRIX, inbox.Said("!room", "$event", "@ada:example.org", "Hello", None))
    rooms.find(MATRIX, "!room").conversation.members.add(owner.principal)


def furnish_with_the_second_release(owner):
    owner.post("sources", {"name": "hub", "kind": "github", "join": ["bot"]})
    owner.post("channels", {"conversation": "bot", "url": "json://127.0.0.1:9/team"})
    loop = owner.schedule("bot", text="Due", every_seconds=600, until_done=True, name="loop")
    owner.schedule("bot", text="Follower", after=loop["id"], data={"big": 2**64, "yes": True})
    owner.schedule("bot", text="Listener", on_event="ci.done", match={"result": "red"})
    owner.post("events", {"conversation": "bot", "name": "ci.done", "id": "1"}, 202)
    table = {
        "name": "applied",
        "conversation": "bot",
        "request": "daily at 9 except US holidays Go",
    }
    owner.post("wakeups/apply", {"schedule": [table]}, 200)
    backend = Client.of(bot := Agent.objects.get(name="bot"))
    backend.post("reminders", {"conversation_key": "42", "message": "Hi", "delay_seconds": 86_400})
    folder = Conversation.objects.create(name="code", directory="/srv/code", lead=bot)
    folder.members.add(bot, owner.principal)
    thread_of(bot, folder, "session-1", None, timezone.now())


def leave_a_question(owner):
    agent("asker")
    owner.say("asker", "Paint it")
    (attempt,) = start()
    inside(attempt).post(f"executions/{attempt.id}/steps", {"title": "Looked at the paints"})
    finish(attempt, Asked(Question("Which one?", ["Red", "Blue"])))


def furnish_with_the_third_release(owner):
    answer_all()
    leave_a_question(owner)
    owner.post("pause", {"conversation": "asker"}, 200)
    owner.patch("agents/bot", {"defaults": {"retries": 1}})
    pills = {"message": "Pills", "fire_at": "tomorrow 8am", "follow_zone": True, "locked": True}
    Client.of(Agent.objects.get(name="bot")).post("reminders", pills | {"conversation_key": "42"})
    Worktree.objects.create(
        conversation=Conversation.objects.get(name="code"),
        created_at=timezone.now(),
        path="/srv/worktrees/job",
        repository="/srv/code",
        git_dir="/srv/code/.git/worktrees/job",
        branch="wakeful/job",
        is_made=True,
    )


def stop_mid_flight(owner, clock):
    """Each wake-up's text names the state that it is in at 10:00."""
    leave_a_question(owner)
    bot = agent("bot", autonomy=True, timeout_seconds=86_400, webhook_url=NOWHERE)
    agent("off")
    owner.post("channels", {"person": "owner", "url": "json://127.0.0.1:9"})
    owner.say("bot", "Stand by")
    working = inside(*start())

    def schedule(text, where="bot", **fields):
        return owner.schedule(where, text=text, **({"cron": "0 12 * * *"} | fields))

    schedule("Quiet", cron="0 8 * * *", quiet_hours="07:00-11:00", quiet_mode="hold")
    schedule("No autonomy", "off", cron=None, at="2027-01-13T08:00")
    owner.schedule("bot", "every weekday at 9 starting March 1, Deferred")
    owner.steer(schedule("Paused"), "pause", reason="Away")
    owner.steer(schedule("Cancelled"), "cancel")
    snoozed = owner.timer("bot", text="Snoozed", after_seconds=60, notify_only=True)
    for text in ("Edit to approve", "Edit to deny"):
        edited = schedule(text)
        changes = {"text": "By the agent", "cron": "0 13 * * *", "max_runs": 7}
        working.patch(f"schedules/{edited['id']}", changes)
        owner.patch(f"schedules/{edited['id']}", {"daily_budget_usd": 2})
    owner.steer(paused := schedule("Paused edit"), "pause")
    working.patch(f"schedules/{paused['id']}", {"timezone": "Asia/Tokyo"})
    working.timer("bot", text="New to approve", at="2027-01-13T12:00")
    owner.steer(schedule("Postponed", cron="0 9 * * *"), "postpone", at="2027-01-13T11:00")
    owner.steer(schedule("Paused until"), "pause", until="2027-01-13T11:30")
    schedule("Debounced", cron=None, on_event="ci.done", debounce_seconds=4 * 3600)
    owner.post("events", {"conversation": "bot", "name": "ci.done"}, 202)
    clock.tick(hours=1)
    owner.steer(snoozed, "snooze", seconds=3 * 3600)

    general = owner.get("conversations/general")["id"]
    owner.post(f"conversations/{general}/members", {"name": "bot"})
    for text in ("@bot Leased", "@bot Queued"):
        owner.timer(general, text=text, after_seconds=60)
        clock.tick(minutes=1)
        start()
    bot.remind(message="Retrying", fire_at="2027-01-13T09:59:50")
    clock.set("2027-01-13T09:59:50Z")
    with patch("wakeful.wakeups.firing.batch.decide", side_effect=OSError("No space left")):
        clock.tick()
    settings.WAKEFUL_HOOK_FIRED = [NOWHERE]
    for text, second in [("Taken by a gatekeeper", 55), ("Gated", 59)]:
        take_gates()
        schedule(text, cron=None, at=f"2027-01-13T09:59:{second}", catch_up_seconds=0)
        clock.set(f"2027-01-13T09:59:{second}Z")
        clock.tick()


settings.ALLOWED_HOSTS.append("testserver")
is_mid_flight = "mid-flight" in sys.argv
began = (
    datetime(2027, 1, 13, 7, 30, tzinfo=UTC) if is_mid_flight else timezone.now() - timedelta(14)
)
with time_machine.travel(began, tick=not is_mid_flight) as traveller:
    open_workspace()
    client = Client.of(Principal.objects.owner())
    if is_mid_flight:
        stop_mid_flight(client, Clock(traveller))
    else:
        live(client, Clock(traveller))
        furnish(client)
        furnish_with_the_second_release(client)
        furnish_with_the_third_release(client)
print(f"-- Its key: {client.key}", *connection.connection.iterdump(), sep="\n")
