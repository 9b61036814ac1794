"""The commands that export schedules and timers to a TOML file, and apply such a file."""

import re
import sys
import tomllib
from collections import Counter
from datetime import date, time
from pathlib import Path

import click
import tomlkit

from wakeful import exact_json
from wakeful.errors import Refusal, TooLarge, quote
from wakeful.terminal import finding, output, server, views
from wakeful.terminal.flags import json_in, takes_in, takes_json
from wakeful.terminal.output import show, show_json
from wakeful.terminal.server import Json, ServerRefusal
from wakeful.words import CONTROLS

KINDS = ("schedule", "timer")
IN_A_DRY_RUN = {"created": "to create", "changed": "to change", "pruned": "to cancel"}


@click.command()
@click.option("--all", "-a", "all_", is_flag=True, help="Include other folders.")
@takes_in
@takes_json
def export(all_: bool, in_: str | None, as_json: bool) -> None:
    """Print the schedules and timers as TOML for `wakeful apply`."""
    here = None if all_ and in_ is None else finding.conversation_here(in_)
    tables = server.get("wakeups/export", conversation=here)
    if in_ is None and here:  # Omit the conversation, so that the file works in any checkout.
        for table in (table for kind in KINDS for table in tables[kind]):
            del table["conversation"]
    if as_json:
        return show_json(tables)
    written = (_as_toml(kind, table) for kind in KINDS for table in tables[kind])
    sys.stdout.buffer.write("\n".join(written).encode())
    if paused := server.get("wakeups", status="paused", conversation=here):
        names = ", ".join(views.title(each) for each in paused if each["kind"] in KINDS)
        if names:
            output.complain(f"Warning: on another server, these would not be paused: {names}")
    return None


@click.command()
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--dry-run", is_flag=True, help="Show the changes without making them.")
@click.option(
    "--prune", is_flag=True, help="Cancel previously applied wake-ups that are not in FILE."
)
@click.option("--yes", "-y", is_flag=True, help="Don't ask before pruning.")
@takes_in
@takes_json
def apply(file: str, dry_run: bool, prune: bool, yes: bool, in_: str | None, as_json: bool) -> None:
    """Create or update wake-ups from a TOML file, all or nothing.

    \b
      [[schedule]]
      name = "backups"
      request = "every weekday at 9, @ops check the backups"
      retries = 2

    A line such as group = "ops", before the first table, limits --prune to that group.
    --in sets the conversation for tables that name none. If FILE is -, standard input is read.
    """
    document = _read(file)
    _place(document, in_)
    asked = document | {"dry_run": dry_run, "prune": prune}
    if prune and not (dry_run or yes) and file != "-" and sys.stdin.isatty():
        _confirm_pruning(_send(asked | {"dry_run": True}))
    results = _send(asked)
    if as_json:
        return show_json(results)
    finding.conversations.cache_clear()  # The apply may have created some.
    for result in results:
        _show_result(result, dry_run)
    counts = Counter(_action_in_words(result["action"], dry_run) for result in results)
    summary = ", ".join(f"{count} {word}" for word, count in counts.items()) or "It has no tables"
    return show(f"{summary}." + (" This was a dry run: nothing was changed." if dry_run else ""))


def _send(asked: Json) -> list[Json]:
    try:
        return list(server.post("wakeups/apply", asked))
    except ServerRefusal as refusal:
        faults = "".join(f"\n  {at}: {' '.join(said)}" for at, said in refusal.fields.items())
        raise Refusal(f"Nothing was applied.{faults or ' ' + refusal.detail}") from None


def _confirm_pruning(results: list[Json]) -> None:
    pruned = [each for each in results if each["action"] == "pruned"]
    for each in pruned:
        output.complain(
            f"To cancel: {views.title(each)} in {finding.name_of(each['conversation'])}"
        )
    if pruned and not click.confirm("That can't be undone. Go on?", err=True):
        raise Refusal("Nothing was applied.")


def _place(document: Json, typed: str | None) -> None:
    """Give each table a conversation. A new folder is named by its path, for the apply to open."""
    for table in (table for kind in KINDS for table in document.get(kind, ())):
        if not str(table.get("conversation", "")).strip():
            is_new = finding.conversation_here(typed) == finding.NEW_FOLDER
            place = server.current_folder() if is_new else finding.conversation_to_post_in(typed)
            table["conversation"] = place


def _as_toml(kind: str, table: Json) -> str:
    if "data" in table:  # TOML has no null, and would reorder the keys.
        table["data_json"] = exact_json.dumps(table.pop("data"), ensure_ascii=False)
    written = tomlkit.dumps({kind: [table]})
    # TOML allows some control characters unescaped, and a terminal would obey them.
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def _read(file: str) -> Json:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as source:
            data = source.read(TooLarge.LARGEST_BODY + 1)
        if len(data) > TooLarge.LARGEST_BODY:
            raise Refusal(f"{file} is over 1 MB. Split it.")
        document = tomllib.loads(text := data.decode("utf-8-sig"), parse_float=_number)
        tables = exact_json.loads(exact_json.dumps(document, default=_as_text, allow_nan=False))
    except OSError as error:
        raise Refusal(f"{file} can't be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Refusal(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{file} is not valid TOML: {error}.{_line_at(error, text)}") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{file} has an invalid number, or is nested too deeply.") from None
    for kind, found in tables.items():
        if kind == "group":
            continue
        is_tables = isinstance(found, list) and all(isinstance(each, dict) for each in found)
        if kind not in KINDS or not is_tables:
            raise Refusal(
                f"{file} has {quote(kind)} where a table should start with [[schedule]] or "
                "[[timer]]. Nothing was applied."
            )
        for table in (each for each in found if "data_json" in each):
            table["data"] = json_in(table.pop("data_json"), f"A data_json in {file}")
    return dict(tables)


def _line_at(error: tomllib.TOMLDecodeError, text: str) -> str:
    """Quote the faulty line, to reveal what an editor hides, such as a no-break space."""
    found = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(found[1]) - 1].rstrip("\r") if found else ""
    return f" That line is {quote(line)}." if line else ""


def _number(literal: str) -> float:
    return exact_json.number(literal.replace("_", "").removeprefix("+"))


def _as_text(value: date | time) -> str:
    return value.isoformat()


def _action_in_words(action: str, dry_run: bool) -> str:
    return IN_A_DRY_RUN.get(action, action) if dry_run else action


def _show_result(result: Json, dry_run: bool) -> None:
    action, fields = result["action"], result["fields"]
    if action == "unchanged":
        return
    word = output.text(_action_in_words(action, dry_run), views.STYLES.get(action, "dim"))
    name, place = result["name"] or result["id"], finding.name_of(result["conversation"])
    place = "a new conversation" if dry_run and place == result["conversation"] else place
    show(word, f" {result['kind']} {name} in {place}")
    if action == "created":
        given = {name: change["to"] for name, change in fields.items() if name != "name"}
        lines = "\n".join(f"{name}: {views.value(name, to)}" for name, to in given.items())
    else:
        lines = views.changes(fields, with_rule_fields=True)
    if lines:
        show(lines, indent=2)
    views.warn(result["warnings"], indent=2)
