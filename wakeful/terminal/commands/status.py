"""The command `status`: whether Wakeful is running, and what needs a person."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import click

from wakeful.errors import Refusal
from wakeful.terminal import output, server, views
from wakeful.terminal.commands.looking import latest_runs, show_entries
from wakeful.terminal.flags import takes_json
from wakeful.terminal.output import moment, show_json, text
from wakeful.terminal.server import Json
from wakeful.words import counted, listed

MOST_SHOWN = 10
MOST_WAITING = 1000
INBOX = {"wakeups": "wake-ups", "agents": "agents down", "failures": "failed runs"}
"""Labels for the parts of the inbox. A part that is not listed is shown by its own name."""


@click.command()
@click.option(
    "--dismiss", is_flag=True, help="Dismiss missed firings, failed runs and unread answers."
)
@takes_json
def status(dismiss: bool, as_json: bool) -> None:
    """Show whether Wakeful is running, and what needs your attention.

    Exits with 1 if wake-ups can't fire or agents can't be called.
    """
    me, health = server.get("me"), server.get("/health")
    wakeups = list(server.every("wakeups", status="active"))
    runs = latest_runs(status="running") + latest_runs(status="queued", limit=MOST_WAITING)
    runs += latest_runs(status="failed", since=_yesterday())
    denied = latest_runs(status="succeeded", was_denied="true", since=_yesterday())
    asking = latest_runs(waiting_for="person", limit=MOST_SHOWN)
    pauses, worktrees = server.get("pause"), server.get("worktrees")
    inbox = None if me["is_agent"] else server.get("inbox")
    if as_json:
        facts = {"me": me, "health": health, "pauses": pauses, "wakeups": wakeups}
        show_json(facts | {"executions": runs + denied, "worktrees": worktrees, "inbox": inbox})
    else:
        _show_status(me, health, [each["description"] for each in pauses], wakeups, runs, inbox)
        if inbox and inbox["misses"]:
            output.show("\nThese were missed. `wakeful run ID` runs one now:")
            views.show_misses(inbox["misses"])
        for title, some in (("wait for you", asking), ("were denied something", denied)):
            if some:
                output.show(f"\nThese runs {title}:")
                show_entries(some[:MOST_SHOWN], {})
        if worktrees:
            output.show("\nThese have work in them. Merge the branch, or `git worktree remove` it:")
            views.show_worktrees(worktrees)
    if dismiss and inbox:
        left = server.post("inbox", {"before": inbox["as_of"]})
        if not as_json:
            output.show(f"\nDismissed {inbox['count'] - left['count']}.")
    if not health["pollers"]:
        raise Refusal("No cluster is running, so nothing fires. Start one: wakeful worker")
    if not health["dispatchers"]:
        raise Refusal("No dispatcher is working, so no agent is called. Read the log, and restart.")


def _show_status(
    me: Json,
    health: Json,
    pauses: list[str],
    wakeups: list[Json],
    runs: list[Json],
    inbox: Json | None,
) -> None:
    def tally(rows: list[Json]) -> str:
        counts = Counter(each["status"].replace("_", " ") for each in rows)
        return ", ".join(f"{count} {word}" for word, count in counts.items()) or "none"

    coming = [each for each in wakeups if each["status"] == "pending" and each["next"]]
    is_up = health["status"] == "ok"
    loops = (counted(health[f"{loop}s"], loop) for loop in ("poller", "dispatcher"))
    cluster = f"running, with {listed(loops)}" if health["pollers"] else "not running"
    users_runs = server.get("executions", status="queued", keyed="true", limit=MOST_WAITING)
    output.show_facts(
        [
            ("Server", f"{server.access().url}, as {me['name']}"),
            ("Cluster", text(cluster, "green" if is_up else "red")),
            *(("Paused", text(each, "yellow")) for each in pauses),
            ("Inbox", _inbox(inbox) if inbox else ""),
            ("Wake-ups", tally(wakeups)),
            ("Runs", tally(runs).replace("failed", "failed in the last day")),
            ("Waiting", _waits([run for run in runs if run["waiting_for"]])),
            ("For users", _waits(users_runs)),
            *(("Next", f"{views.title(w)}, {moment(w['next'][0])}") for w in coming[:1]),
        ]
    )
    troubled = [
        each
        for each in wakeups
        if each["status"] == "awaiting_approval"
        or each["last_result"] == "failed"
        or (is_up and each["warnings"] and not pauses and each["status"] == "pending")
    ]
    failed = {run["wakeup"] for run in runs if run["status"] == "failed" and run["wakeup"]}
    for id in sorted(failed - {each["id"] for each in wakeups})[:MOST_SHOWN]:
        ended = server.get("wakeups", id=id, status="all")
        troubled += [
            e for e in ended if e["last_result"] == "failed" and e["status"] != "cancelled"
        ]
    if troubled:
        output.show("\nThese need a look, with `wakeful show ID`:")
        views.show_list(troubled)
    if findings := [each for each in wakeups if each["finding"]]:
        output.show("\nThese have an open finding:")
        views.show_findings(findings)


def _inbox(inbox: Json) -> str:
    parts = [f"{INBOX.get(part, part)} {n}" for part, n in inbox["counts"].items() if n]
    where = f"{server.access().url}/overview"
    return f"{inbox['count']} ({', '.join(parts)}), at {where}" if parts else "empty"


def _waits(queued: list[Json]) -> str:
    """Summarize queued runs: a line for each agent and reason, with the oldest run's note."""
    alike = defaultdict(list)
    for run in reversed(queued):
        alike[run["agent"], run["waiting_for"]].append(run)
    at_least = "At least " if len(queued) == MOST_WAITING else ""
    return "\n".join(
        f"{at_least}{counted(len(some), 'run')} of {agent} ({code}): {some[0]['notes'][-1]}"
        for (agent, code), some in alike.items()
    )


def _yesterday() -> str:
    return (datetime.now(UTC) - timedelta(days=1)).isoformat()
