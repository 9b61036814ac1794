"""At a release: `python -m tests.contract.make_home > tests/contract/homes/VERSION.sql`."""

import os
from datetime import timedelta

import django
import time_machine

os.environ |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "WAKEFUL_DATABASE_URL": ""}
django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection  # noqa: E402
from django.utils import timezone  # noqa: E402

from tests.support.clients import Client, Clock, answer_all, start  # noqa: E402
from wakeful.accounts.aliases import add_alias  # noqa: E402
from wakeful.accounts.models import Agent, Principal  # noqa: E402
from wakeful.matrix import inbox, rooms  # noqa: E402
from wakeful.runners.outcomes import Failed, Reply, Usage  # noqa: E402
from wakeful.workspace.agents import add_agent  # noqa: E402
from wakeful.workspace.setup import open_workspace  # noqa: E402

NOWHERE = "http://127.0.0.1:9/"


def agent(name, **fields):
    tools = {"builtin_tools": ["scheduler", "task_collaboration"], "permission_mode": "manual"}
    return Client.of(add_agent({"name": name, **tools, **fields}, {"command": "echo Awake"}))


def one_of_each_kind(owner, bot, text, seconds):
    return [
        bot.remind(message=text, delay_seconds=seconds),
        owner.timer("bot", text=text, after_seconds=seconds),
        owner.schedule("bot", text=text, at=(timezone.now() + timedelta(0, seconds)).isoformat()),
    ]


def live(owner, clock):
    bot, held = agent("bot", autonomy=True), agent("held")
    Agent.objects.update(command=["echo", "Awake"])
    for outcome in (Reply("Done", Usage(0.02)), Failed("It broke.")):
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
    bot.timer("bot", after_seconds=600), bot.schedule("bot", "daily at 9 quietly Asked")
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
    rooms.accept_invitation("!room", "@ada:example.org")
    inbox.take("!room", inbox.Said("$event", "@ada:example.org", "Hello", None))
    rooms.open_conversation("!room").members.add(owner.principal)


settings.ALLOWED_HOSTS.append("testserver")
with time_machine.travel(timezone.now() - timedelta(days=14)) as traveller:
    open_workspace()
    client = Client.of(Principal.objects.owner())
    live(client, Clock(traveller))
    furnish(client)
print(f"-- Its key: {client.key}", *connection.connection.iterdump(), sep="\n")
