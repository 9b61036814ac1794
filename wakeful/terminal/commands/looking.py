"""The commands that show wake-ups, runs and events."""

import time
from collections.abc import Iterator
from datetime import datetime
from functools import cache

import click

from wakeful.errors import Unavailable
from wakeful.terminal import finding, output, server, views
from wakeful.terminal.flags import takes_id, takes_in, takes_json
from wakeful.terminal.output import show_json, text
from wakeful.terminal.server import Json

POLL_SECONDS = 0.5

takes_limit = click.option(
    "--limit",
    "-n",
    type=click.IntRange(1, 1000),
    default=20,
    metavar="N",
    help="How many to show. By default, the latest 20.",
)


@click.command()
@click.option("--all", "-a", "all_", is_flag=True, help="Include ended wake-ups and other folders.")
@click.option("--agent", metavar="NAME", help="Only wake-ups that wake this agent.")
@takes_in
@takes_json
def ls(all_: bool, agent: str | None, in_: str | None, as_json: bool) -> None:
    """List the reminders, timers and schedules, soonest first."""
    here, *nearby = [None] if all_ and in_ is None else finding.conversations_here(in_)
    asked = {"status": "all" if all_ else "active", "agent": agent}
    wakeups = [
        w for id in (here, *nearby) for w in server.every("wakeups", conversation=id, **asked)
    ]
    if as_json:
        return show_json(wakeups)
    if wakeups:
        views.show_list(sorted(wakeups, key=lambda each: each["status"] in finding.ENDED))
    else:
        where = f" in {finding.name_of(here)}" if here else ""
        where += f" for {agent}" if agent else ""
        output.show(f'Nothing is set{where}. Try: wakeful add "in 10 minutes, stretch"')
    if any(each["warnings"] for each in wakeups if each["status"] == "pending"):
        output.show(text("! marks a warning, which `wakeful show ID` gives.", "dim"))
    if here and in_ is None:
        output.show(text("`wakeful ls --all` also lists what is set outside this folder.", "dim"))
    return None


@click.command()
@takes_id
@takes_in
@takes_json
def show(which: str, in_: str | None, as_json: bool) -> None:
    """Show a wake-up with its next times and runs, or show a run."""
    if path := finding.path_of_run(which):
        run = server.get(path)
        return show_json(run) if as_json else show_entries([run], _steps_of([run], {}))
    wakeup = server.get(finding.path_of(finding.find(which, in_)))
    if as_json:
        return show_json(wakeup)
    views.show_wakeup(wakeup)
    if entries := _entries(wakeup, None, limit=3):
        output.show("")
        show_entries(entries, {})
        views.show_resume_command([each for each in entries if "agent" in each])
    return None


@click.command()
@click.argument("which", metavar="[ID]", required=False, shell_complete=finding.complete_wakeup)
@click.option("--follow", "-f", is_flag=True, help="Keep showing new runs and steps.")
@takes_limit
@click.option("--all", "-a", "all_", is_flag=True, help="Include other folders.")
@takes_in
@takes_json
def logs(
    which: str | None, follow: bool, limit: int, all_: bool, in_: str | None, as_json: bool
) -> None:
    """Show the latest runs with their answers, oldest first.

    With a wake-up's ID, show only its runs, plus firings that were skipped, missed or woke no
    agent. With a run's id, show that run and its steps. --follow shows steps as they happen; with
    --json it prints one run or firing per line.
    """
    if path := which and finding.path_of_run(which):
        return _show_log_of(path, follow, as_json)
    wakeup = finding.find(which, in_) if which is not None else None
    here = None if wakeup or (all_ and in_ is None) else finding.conversation_here(in_)
    if follow and here == finding.NEW_FOLDER:
        here = finding.conversation_to_post_in(in_)
    entries = _entries(wakeup, here, limit)
    if as_json and not follow:
        return show_json(entries)
    if not (entries or follow):
        output.show(f"Nothing has run{f' in {finding.name_of(here)}' if here else ''} yet.")
        if here and in_ is None:
            output.show(text("`wakeful logs --all` also shows the runs of other folders.", "dim"))
    last_shown = ""
    for news, steps in _followed(entries, wakeup, here, not as_json) if follow else [(entries, {})]:
        for entry in news:
            if as_json:
                show_json(entry, on_one_line=True)
                continue
            id = entry["id"]
            if id in steps and id != last_shown:
                views.show_heading(entry, _subject_of(entry))
            views.show_steps(steps.get(id, ()))
            last_shown = id if entry.get("status") == "running" and not entry["error"] else ""
            if not (id in steps and last_shown):
                show_entries([entry], {})
    return None


def _show_log_of(path: str, follow: bool, as_json: bool) -> None:
    """Show one run's steps and then its result. Following ends when the run does."""
    after: dict[str, int] = {}
    while True:
        run = server.get(path)  # Fetch the run before its steps, so that no last step is missed.
        steps = _steps_of([run], after).get(run["id"], [])
        if as_json and not follow:
            return show_json(steps)
        for step in steps if as_json else ():
            show_json(step, on_one_line=True)
        is_over = run["finished_at"] or not follow
        if not as_json:
            views.show_steps(steps)
            if is_over or (steps and run["question"]):
                show_entries([run], {})
        if is_over:
            return None
        time.sleep(POLL_SECONDS)


@click.command()
@click.argument("name", required=False)
@takes_limit
@takes_in
@takes_json
def events(name: str | None, limit: int, in_: str | None, as_json: bool) -> None:
    """List the latest events and the wake-ups that they matched."""
    here = finding.conversation_here(in_)
    is_new = here == finding.NEW_FOLDER
    found = [] if is_new else server.get("events", name=name, conversation=here, limit=limit)[::-1]
    if as_json:
        return show_json(found)
    return views.show_events(found) if found else output.show("No event has come.")


def latest_runs(conversation: str | None = None, **query: object) -> list[Json]:
    """Fetch the latest runs. Those of a product's users come only if a conversation is named."""
    keyed = None if conversation else "false"
    return list(server.get("executions", conversation=conversation, keyed=keyed, **query))


def _entries(
    wakeup: Json | None, conversation: str | None, limit: int, since: str | None = None
) -> list[Json]:
    """Fetch the latest runs, oldest first, and for a wake-up also its firings that had no run."""
    if not wakeup:
        return latest_runs(conversation, limit=limit, since=since)[::-1]
    # Fetch the firings first, so that one that fires in between is shown once, as its run.
    firings = server.get(f"{finding.path_of(wakeup)}/firings", limit=limit)
    its_own = {"wakeup": wakeup["id"], "conversation": wakeup["conversation"]}
    runs = server.get("executions", limit=limit, **its_own)
    answered = {run["message_id"] for run in runs}
    entries = runs + [firing for firing in firings if firing["message"] not in answered]
    return sorted(entries, key=_time_of)[-limit:]


def _followed(
    entries: list[Json], wakeup: Json | None, conversation: str | None, with_steps: bool
) -> Iterator[tuple[list[Json], dict[str, list[Json]]]]:
    """Poll, and yield each entry when first seen, and again with new steps or a new result."""
    seen, after = {each["id"]: each for each in entries}, dict[str, int]()
    first, is_down = entries[0] if entries else None, False
    yield entries, {}
    while True:
        time.sleep(POLL_SECONDS)
        unfinished = [each for each in seen.values() if each.get("finished_at", True) is None]
        oldest = min(unfinished, key=_time_of, default=max(seen.values(), key=_time_of, default={}))
        try:
            latest = _entries(wakeup, conversation, 100, oldest.get("created_at"))
            latest = [each for each in latest if not first or _time_of(each) >= _time_of(first)]
            news = [each for each in latest if _is_news(each, seen.get(each["id"]))]
            busy = [
                e for e in latest if e.get("status") == "running" or (e in news and "agent" in e)
            ]
            steps = _steps_of(busy if with_steps else [], after)
        except Unavailable as error:
            if not is_down:
                output.complain(f"wakeful: {error.detail} Waiting for it.")
            is_down = True
            continue
        yield [each for each in latest if each in news or each["id"] in steps], steps
        seen, is_down = {each["id"]: each for each in latest} or seen, False


def _steps_of(runs: list[Json], after: dict[str, int]) -> dict[str, list[Json]]:
    """Fetch the new steps of these runs, and store each run's last step id in `after`."""
    ids = [run["id"] for run in runs]
    found = {id: server.get(f"executions/{id}/steps", after=after.get(id)) for id in ids}
    after |= {id: steps[-1]["id"] for id, steps in found.items() if steps}
    return {id: steps for id, steps in found.items() if steps}


def _is_news(entry: Json, before: Json | None) -> bool:
    """True if the entry is new or changed. A run in progress counts only if it has an error."""
    is_on_its_way = entry.get("status") == "running" or entry.get("waiting_for") == "worker"
    if is_on_its_way and not entry["error"]:
        return False
    told = (
        ("finished_at", "error")
        if is_on_its_way
        else ("finished_at", "error", "waiting_for", "question")
    )
    return not before or any(entry.get(name) != before.get(name) for name in told)


def _time_of(entry: Json) -> datetime:
    return datetime.fromisoformat(entry.get("created_at") or entry["fired_at"])


def show_entries(entries: list[Json], steps: dict[str, list[Json]]) -> None:
    for entry in entries:
        if "agent" in entry:
            views.show_run(entry, _subject_of(entry), steps.get(entry["id"], ()))
        else:
            views.show_firing(entry)


def _subject_of(run: Json) -> str:
    return _called(run["wakeup"]) if run["wakeup"] else "chat"


@cache
def _called(wakeup_id: str) -> str:
    found = server.get("wakeups", id=wakeup_id, status="all")
    return str(found[0]["name"] or wakeup_id) if found else wakeup_id
