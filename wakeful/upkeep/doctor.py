"""The examinations of `wakeful doctor`. Each yields complaints about what could stop a wake-up."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection
from django.db.models import Count, Min
from django.db.models.functions import Now
from django.utils import timezone

from wakeful.accounts.models import Agent, ModelAlias, Principal
from wakeful.bridges import setup
from wakeful.conversations.models import Conversation, Execution
from wakeful.conversations.queries import pauses_beyond
from wakeful.db import clock
from wakeful.errors import Refusal
from wakeful.host import proxy_for, read_access
from wakeful.markup import as_code
from wakeful.members import connections
from wakeful.notifications.models import FAILING_AFTER, Channel
from wakeful.runners.base import NoRunner
from wakeful.runners.coding.registration import Registry
from wakeful.runners.table import PRESETS
from wakeful.runs.sessions import fault_of_folder
from wakeful.timing import find_zone
from wakeful.timing.public_holidays import place_called
from wakeful.upkeep.folder import DATABASE, snapshot_time
from wakeful.upkeep.ping import overdue_runs
from wakeful.upkeep.setup import unknown_settings
from wakeful.wakeups.models import ACTIVE, HELD_WHILE, Heartbeat, Wakeup
from wakeful.words import counted, listed, masked

Complaints = Iterator[str]
LEAST_FREE_BYTES = 200 * 2**20


class Remark(str):
    """A complaint that is only for information, and stops nothing from working."""


def home() -> Complaints:
    folder = settings.WAKEFUL_HOME
    if folder.stat().st_mode & 0o077 and any(p.stat().st_mode & 0o044 for p in folder.iterdir()):
        yield f"Other users can read files in {folder}. Run: chmod 700 {folder}"
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
        yield f"Its disk has only {free // 2**20} MB free."
    yield from unknown_settings(os.environ)
    for hook in (settings.WAKEFUL_HOOK_FIRED, settings.WAKEFUL_HOOK_RESPONSE):
        if hook and "://" not in hook[0] and not shutil.which(hook[0]):
            yield f"The program of a hook, {hook[0]}, is not found."
    if settings.WAKEFUL_HOLIDAYS and not place_called(settings.WAKEFUL_HOLIDAYS):
        yield "WAKEFUL_HOLIDAYS is not a known place. Write it like DE, or DE-BY for a part."
    if settings.DEBUG:
        yield "WAKEFUL_DEBUG is on, which shows settings to anyone who causes an error."


def database() -> Complaints:
    if connection.vendor == "sqlite":
        if not os.access(connection.settings_dict["NAME"], os.W_OK):
            yield "This user can't write to it."
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA quick_check(1)")
            if (verdict := cursor.fetchone()[0]) != "ok":
                yield f"It is damaged. Restore a backup. SQLite says: {verdict}"
    elif (file := settings.WAKEFUL_HOME / DATABASE).exists() and not snapshot_time(file.parent):
        yield (
            f"{file} was never moved to PostgreSQL, so nothing in it fires. Run `wakeful move-to` "
            "with an empty database, or move the file away."
        )
    its_time = Principal.objects.values_list(Now(), flat=True)[0]
    if (skew := abs((timezone.now() - its_time).total_seconds())) > 1:
        yield f"Its clock and this host's are {skew:.0f} seconds apart. Run NTP on both."


def cluster() -> Complaints:
    now = clock.now()
    working = Heartbeat.objects.working(now)
    if not working["pollers"]:
        yield "None is running, so nothing fires. Start `wakeful serve` or `wakeful worker`."
    elif not working["dispatchers"]:
        yield "No dispatcher is working, so no agent is called. Read the log, and restart Wakeful."
    if overdue := overdue_runs(now):
        yield f"Left unattended for more than a minute: {counted(overdue, 'run')}."
    if overdue := Wakeup.objects.all().due(now - timedelta(minutes=1)).count():
        yield f"Overdue by more than a minute: {counted(overdue, 'wake-up')}."


def wakeups() -> Complaints:
    for pause in pauses_beyond(clock.now()):
        yield pause.in_words(find_zone(settings.WAKEFUL_TIMEZONE))
    held = Wakeup.objects.exclude(hold="").order_by().values_list("hold")
    for hold, count, id in held.annotate(Count("id"), Min("id")):
        yield f"Held while {HELD_WHILE[hold]}: {counted(count, 'wake-up')}. Run: wakeful why {id}"
    for id in Wakeup.objects.all().active().filter(streak__gt=0).values_list("id", flat=True)[:10]:
        yield f"{id} is failing. Run: wakeful why {id}"


def agents() -> Complaints:
    server = read_access(settings.WAKEFUL_HOME)
    needed = connections.variables_for_agents()
    lacking = [n for n in needed if server and server.variables and n not in server.variables]
    if lacking and Heartbeat.objects.working(clock.now())["pollers"]:
        yield (
            f"This shell has {listed(lacking)}, but the running server does not, and neither do "
            "its runs. Restart it from here, or repeat `wakeful service install`."
        )
    for agent in Agent.objects.active():
        preset = PRESETS.get(agent.runner)
        if agent.runner_class is NoRunner and Wakeup.objects.all().active().filter(agent=agent):
            yield f"{agent} has reminders, but no runner to be woken by."
        if agent.command and not shutil.which(agent.command[0]):
            yield f"The program of {agent}, {agent.command[0]}, is not found."
        elif preset:
            yield from _about_program(agent, preset.registry_of(agent.command, agent.pass_env))
        put_off = Execution.objects.put_off().filter(agent=agent).exclude(error="")
        if warnings := agent.warnings(clock.now()):
            yield from warnings
        elif retried := put_off.first():
            yield f"{agent} is being tried again. {retried.error}"
    for alias in ModelAlias.objects.exclude(key_variable=""):
        if not os.environ.get(alias.key_variable):
            yield f"The model {alias} needs the variable {alias.key_variable}, which is not set."


def _about_program(agent: Agent, registry: Registry) -> Complaints:
    try:
        if advice := registry.sign_in_advice():
            yield f"The program of {agent} is not signed in. {advice}"
        elif not (agent.unasked or registry.can_ask()):
            yield f"{agent} has no mode in which it asks, so its runs fail unless it is --unasked."
        if lacks := registry.lacks():
            yield Remark(f"The program of {agent} offers no {lacks}.")
    except Refusal as refusal:
        yield f"{agent}: {refusal.detail} To change it: wakeful agent update {agent} --command …"


def proxies() -> Complaints:
    addresses = ("http://wakeful.invalid", "https://wakeful.invalid")
    for proxy in sorted({each for url in addresses if (each := proxy_for(url))}):
        try:
            to = urlsplit(proxy)
            port = to.port or {"http": 80, "https": 443}[to.scheme]
            if to.scheme not in ("http", "https", "socks4", "socks5"):
                raise KeyError
            socket.create_connection((to.hostname or "", port), timeout=3).close()
        except (KeyError, ValueError):
            yield f"The proxy {masked(proxy)} can't be used. Write http:// or socks5://HOST:PORT."
        except OSError:
            yield f"The proxy {masked(proxy)} does not answer, so outgoing calls fail."


def alerts() -> Complaints:
    for channel in Channel.objects.filter(failures__gte=FAILING_AFTER):
        yield f"{channel} is {channel.state}. Run: wakeful channel test {channel.pk}"


def folders() -> Complaints:
    yield from connections.complaints()
    in_use = Conversation.objects.open().filter(wakeups__status__in=ACTIVE).distinct()
    for agent in Agent.objects.active().exclude(roots=[]):
        for root in agent.roots:
            if not Path(root).is_dir():
                yield f"A root of {agent}, {as_code(root)}, is gone."
        for directory in in_use.filter(members=agent).values_list("directory", flat=True):
            if directory and (fault := fault_of_folder(agent, directory)):
                yield f"{agent} has a wake-up that can't run. {fault}"


EXAMINATIONS: dict[str, Callable[[], Complaints]] = {
    "Home": home,
    "Database": database,
    "Cluster": cluster,
    "Wake-ups": wakeups,
    "Agents": agents,
    "Proxies": proxies,
    "Alerts": alerts,
    "Folders": folders,
    "Bridges": lambda: iter(setup.complaints()),
}
