"""The commands `report` and `audit`: totals of runs, and who changed what."""

from datetime import UTC, datetime, timedelta

import click

from wakeful import exact_json, language
from wakeful.terminal import output, server
from wakeful.terminal.flags import takes_json
from wakeful.terminal.output import line, local, show, show_json, text
from wakeful.terminal.server import Json
from wakeful.words import counted, dollars

COUNTS = "runs", "failed", "missed", "skipped"
NONE = {"agent": "(no agent)", "wakeup": "(chat)"}

takes_before = click.option("--before", metavar="WHEN", help="Only before this time.")


@click.command()
@click.option(
    "--by",
    default="agent",
    metavar="agent|wakeup|day",
    help="How to group the totals. By default, by agent.",
)
@click.option(
    "--since",
    metavar="WHEN",
    help="Start from a date, or a duration ago such as 30d. By default, 7d.",
)
@takes_before
@takes_json
def report(by: str, since: str | None, before: str | None, as_json: bool) -> None:
    """Total the runs and their cost."""
    by = by.strip().lower().replace("-", "").removesuffix("s")
    start = _time(since or ("" if before else "7d"))
    rows = server.get("report", by=by, since=start, before=_time(before))
    if as_json:
        return show_json(rows)
    period = " ".join(
        f"{word} {time}" for word, time in [("since", since), ("before", before)] if time
    )
    if not rows:
        return show(f"Nothing ran or was due {period or 'in the last 7 days'}.")
    # A missed or skipped time counts once for each of its agents, so its total would be too high.
    summed = ("runs", "failed") if by == "agent" else COUNTS
    total = {
        name: sum(row[name] for row in rows) for name in (*summed, "cost_usd", "runs_without_cost")
    }
    labels = [row.get("name") or row[by] or NONE[by] for row in rows]
    shown, first = [*rows, total], by.upper().replace("WAKEUP", "WAKE-UP")
    columns = {first: [*map(line, labels), text("Total", "bold")]}
    columns |= {name.upper(): [line(row.get(name, "")) for row in shown] for name in COUNTS}
    output.show_table(columns | {"COST": [line(_cost(row)) for row in shown]}, [first])
    if unknown := total["runs_without_cost"]:
        show(text(f"No cost is known for {counted(unknown, 'run')}.", "dim"))
    kept = local(rows[0]["records_since"], with_day=True)
    return show(text(f"This is {period or 'the last 7 days'}. Records go back to {kept}.", "dim"))


@click.command()
@click.argument("subject", required=False, metavar="[ID|NAME]")
@click.option(
    "--kind",
    metavar="KIND",
    help="Only changes to this kind: wakeup, run, agent, person, key, channel or pause.",
)
@click.option("--actor", metavar="NAME", help="Only this person's or agent's changes.")
@click.option("--since", metavar="WHEN", help="Start from a date, or a duration ago such as 30d.")
@takes_before
@click.option(
    "--limit",
    "-n",
    type=int,
    default=50,
    help="How many entries to show. By default, the latest 50.",
)
@takes_json
def audit(since: str | None, before: str | None, as_json: bool, **filters: object) -> None:
    """List who changed what. For operators."""
    entries = server.get("audit", since=_time(since), before=_time(before), **filters)
    if as_json:
        return show_json(entries)
    for each in reversed(entries):
        who = f"{each['actor']}, by {each['via']}" if each["actor"] else each["via"]
        what = f"  {each['kind']} {each['subject']} {each['action']}"
        show(text(local(each["at"], with_day=True), "dim"), text(what, "bold"), f" ({who})")
        for name, sides in each["fields"].items():
            old, new = (
                exact_json.dumps(sides[side], ensure_ascii=False)[:200] for side in ("from", "to")
            )
            show(f"{name}: {new}" if sides["from"] is None else f"{name}: {old} → {new}", indent=4)
    return None if entries else show("Nothing is recorded.")


def _time(typed: str | None) -> str | None:
    """Turn a duration, such as 7d, into the time that long ago. The server parses anything else."""
    if not typed:
        return None
    if not (seconds := language.seconds_in(typed.removesuffix(" ago"))):
        return typed
    return (datetime.now(UTC) - timedelta(seconds=min(seconds, 10**9))).isoformat()


def _cost(row: Json) -> str:
    if not row["runs_without_cost"]:
        return dollars(row["cost_usd"])
    return f"{dollars(row['cost_usd'])} or more" if row["cost_usd"] else "unknown"
