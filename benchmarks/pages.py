"""Every page and admin list, and the report, from a real server."""

import re
import time
from statistics import median

import httpx2
from django.contrib import admin
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from benchmarks.database import multiply, sql
from benchmarks.loads import furnished, owner
from benchmarks.processes import PYTHON, running
from benchmarks.races import Figures
from timers.operations import create_timer
from wakeful.accounts.keys import create_key
from wakeful.accounts.models import Agent
from wakeful.conversations.models import Execution
from wakeful.wakeups.operations.verbs import VERBS

WAKEUPS, FIRINGS, ROOMS, AGENTS = 100_000, 1_000_000, 1000, 10_000
SHOWN = 8
REPORTS = [f"/api/report?by={by}" for by in ("agent", "wakeup", "day")]


def pages() -> Figures:
    """100,000 wake-ups, 10,000 agents; a million firings, messages and runs. Pages, in ms."""
    with furnished() as (_, rooms):
        paths, key = _paths(_fill(rooms[0])), create_key(owner().principal)
        browser = Client()
        browser.force_login(owner().principal, "django.contrib.auth.backends.ModelBackend")
        cookies = {"sessionid": browser.cookies["sessionid"].value}
        with running(*PYTHON, "project", "serve", "--no-worker", "--port=0") as server:
            url = re.search(r"is at (\S+),", server.stdout.readline())[1]
            with httpx2.Client(base_url=url, cookies=cookies, timeout=60) as http:
                times = {path: median(_time(http, path) for _ in range(5)) for path in paths}
                sizes = {path: len(http.get(path).content) / 1000 for path in paths}
            bearer = {"Authorization": f"Bearer {key}"}
            with httpx2.Client(base_url=url, headers=bearer, timeout=60) as http:
                reports = {path: median(_time(http, path) for _ in range(5)) for path in REPORTS}
    slowest = sorted(times, key=times.get, reverse=True)[:SHOWN]
    largest = {f"kB of {path}": sizes[path] for path in sorted(sizes, key=sizes.get)[-3:]}
    return (
        {"median page": median(times.values())}
        | {path: times[path] for path in slowest}
        | largest
        | reports
    )


def _time(http: httpx2.Client, path: str) -> float:
    began = time.perf_counter()
    http.get(path).raise_for_status()
    return (time.perf_counter() - began) * 1000


def _fill(room: str) -> str:
    """The owner is in every conversation. History goes back 90 days."""
    data = {"conversation": room, "text": "Check the backups", "cron": "0 9 * * *"}
    timer = VERBS["run"](owner(), create_timer(owner(), data).wakeup).wakeup
    run = Execution.objects.get()
    Execution.objects.update(status="succeeded", finished_at=timezone.now(), reply="Done")
    multiply("conversations_conversation", room, ROOMS, id="'con_' || n", name="'many' || n")
    sql(
        "INSERT INTO conversations_member (conversation_id, principal_id, joined_at) SELECT "
        f"'con_' || n, principal_id, now() FROM conversations_member, "
        f"generate_series(1, {ROOMS}) n WHERE conversation_id = '{room}'"
    )
    _add_agents(run.agent)
    where = {"conversation_id": f"'con_' || 1 + n % {ROOMS}"}
    later = dict.fromkeys(["due_at", "rule_at", "look_at"], "due_at + n * interval '1 second'")
    multiply("wakeups_wakeup", timer.id, WAKEUPS, id="'tmr_' || n", **where, **later)
    at = f"(now() - ({FIRINGS} - n) * interval '7.7 seconds')"
    serial = f"to_hex((extract(epoch FROM {at}) * 1e6)::bigint) || '00000000000'"
    start = sql("SELECT now()")[0][0]
    at, serial = (each.replace("now()", f"'{start}'::timestamptz") for each in (at, serial))
    of = {"wakeup_id": f"'tmr_' || 1 + n % {WAKEUPS}", "message_id": f"'msg_' || {serial}"}
    of |= where | dict.fromkeys(["due_at", "fired_at", "created_at"], at)
    of["agent_id"] = "agent_id + n % 10"
    for table, id in [
        ("wakeups_firing", timer.firings.get().id),
        ("conversations_message", run.message_id),
        ("conversations_execution", run.id),
    ]:
        multiply(table, id, FIRINGS, id=f"'{id[:4]}' || {serial}", **of)
    sql("UPDATE conversations_execution SET needs_a_look = true WHERE random() < 0.0005")
    sql("UPDATE wakeups_firing SET needs_a_look = true WHERE random() < 0.0005")
    sql(  # One message in a hundred has an unread answer in its thread.
        "INSERT INTO conversations_activity (place, conversation_id, thread_id, message_id, "
        f"author_id) SELECT id, conversation_id, id, id, {run.agent_id} "
        "FROM conversations_message WHERE random() < 0.01"
    )
    sql("VACUUM ANALYZE")
    return run.id


def _add_agents(like: Agent) -> None:
    """Each has its home, which the owner is in."""
    id = "1000000 + n"
    multiply("accounts_principal", like.pk, AGENTS, id=id, name="'many' || n")
    multiply("accounts_agent", like.pk, AGENTS, "principal_ptr_id", principal_ptr_id=id)
    multiply(
        "conversations_conversation",
        like.home.id,
        AGENTS,
        id="'con_h' || n",
        name="'many' || n",
        home_of_id=id,
        lead_id=id,
    )
    sql(
        "INSERT INTO conversations_member (conversation_id, principal_id, joined_at) "
        f"SELECT 'con_h' || n, who, now() FROM generate_series(1, {AGENTS}) n, "
        f"unnest(ARRAY[{id}, {owner().principal.pk}]) who"
    )


def _paths(execution: str) -> list[str]:
    admin.autodiscover()
    sections = [model._meta for model in admin.site._registry if "celery" not in model.__module__]
    return [
        *("/timers", "/timers?status=all", "/timers?agent=agent1", "/timers?q=nowhere"),
        *("/timers?kind=reminder", "/timers?conversation=con_7", "/wakeups/tmr_7", "/account"),
        *("/overview", "/week", "/week?conversation=con_7", "/events", "/users?q=one", "/start"),
        *("/agents?q=many77", "/names/conversations/q?q=many", "/timers/tmr_7/edit", "/status"),
        *(f"/conversations{more}" for more in ("", "/con_7", "/con_7/members", "/con_7/timers")),
        *("/conversations/con_7/threads", "/conversations/con_7/delete"),
        *("/timers?status=trouble", "/admin/timers/timer/tmr_7/change/"),
        *("/executions", "/executions?agent=agent3", "/executions?status=failed"),
        *(f"/executions/{execution}", "/agents", "/agents/agent0", "/agents/agent3", "/admin/"),
        *(reverse(f"admin:{m.app_label}_{m.model_name}_changelist") for m in sections),
        *(
            f"/admin/{each}/add/"
            for each in ("timers/timer", "reminders/reminder", "accounts/team")
        ),
        *(
            f"/admin/{each}/add/"
            for each in ("conversations/conversation", "events/source", "notifications/channel")
        ),
    ]
