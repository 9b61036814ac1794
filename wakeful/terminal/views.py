"""Print wake-ups, runs and events for people to read."""

import re
from collections.abc import Sequence
from datetime import datetime

from rich.text import Text

from wakeful import exact_json
from wakeful.terminal import output
from wakeful.terminal.finding import conversations, name_of, text_of
from wakeful.terminal.flags import FOR_EDIT, RULES
from wakeful.terminal.output import line, local, moment, relative, show, text
from wakeful.terminal.server import Json
from wakeful.words import counted, dollars, duration_in_words

STYLES = {
    **dict.fromkeys(["succeeded", "created"], "green"),
    **dict.fromkeys(["failed", "missed", "pruned"], "red"),
    **dict.fromkeys(["paused", "awaiting_approval", "skipped", "changed"], "yellow"),
    **dict.fromkeys(["asks you", "was denied", "finding"], "yellow"),
    **dict.fromkeys(["running", "firing", "queued"], "cyan"),
}
TIMES = ("at", "fire_at", "until", "paused_until", "starts_at")
CALLED = {"description": "rule", "fire_at": "next time"}
IN_DESCRIPTION = ("on_event", "match", "after", "until_done", "back_to_back")
WIDE = 110
MOST_CHANGES, MOST_LINES = 10, 20
STEP_MARKS = {
    "command": ("$", "cyan"),
    "output": (" ", "dim"),
    "question": ("?", "yellow"),
    "answer": (">", "yellow"),
    "cut": ("…", "yellow"),
}
OTHER_WAYS = (
    (r"say `!cancel_run (\w+)`, or POST \S+", r"run `wakeful cancel \1`."),
    (r"`!(\w+ \w+_\w+)`", r"`wakeful \1`"),
    ("turn until_done off", "edit it with --no-until-done"),
    (r"(?:(?<=^)|(?<=[.:] ))Send ", "Give "),
)
"""Replacements that turn the server's advice for chat or REST into advice for a terminal."""


def in_own_words(sentence: str) -> str:
    for pattern, replacement in OTHER_WAYS:
        sentence = re.sub(pattern, replacement, sentence)
    return sentence


def word(status: str | None) -> Text:
    return text((status or "-").replace("_", " "), STYLES.get(status or "", "dim"))


def title(wakeup: Json) -> str:
    return f"{wakeup['name']} ({wakeup['id']})" if wakeup["name"] else str(wakeup["id"])


def show_list(wakeups: list[Json]) -> None:
    is_wide = output.console().width >= WIDE
    columns = {
        "ID": [text(each["id"], "cyan") for each in wakeups],
        "NAME": [line(each["name"] or "-") for each in wakeups],
        "NEXT": [_next(each) for each in wakeups],
        "LAST": [word(_last(each)) for each in wakeups],
        "IN": [line(name_of(each["conversation"])) for each in wakeups],
        "RULE": [line(_rule(each)) for each in wakeups],
        "TASK": [line(text_of(each)) for each in wakeups],
    }
    names = [each["name"].lower() for each in wakeups if each["name"]]
    has_namesakes = len(set(names)) < len(names)
    is_needed = {
        "NAME": any(each["name"] for each in wakeups),
        "IN": len({each["conversation"] for each in wakeups}) > 1 and (is_wide or has_namesakes),
        "RULE": is_wide,
    }
    columns = {name: cells for name, cells in columns.items() if is_needed.get(name, True)}
    output.show_table(columns, [name for name in (*is_needed, "TASK") if name in columns])


def show_events(events: list[Json]) -> None:
    columns = {
        "CAME": [text(local(each["received_at"])) for each in events],
        "NAME": [line(each["name"], "cyan") for each in events],
        "MATCHED": [line(", ".join(each["matched"]) or "-") for each in events],
        "DATA": [line(exact_json.dumps(each["data"], ensure_ascii=False)[:200]) for each in events],
    }
    output.show_table(columns, ["NAME", "MATCHED", "DATA"])


def show_confirmation(headline: str, wakeup: Json) -> None:
    show(text(headline, "bold"), f" {title(wakeup)} in {name_of(wakeup['conversation'])}")
    facts = [("Task", text_of(wakeup)), *_timing(wakeup, 3)]
    facts += [("Branch", wakeup["branch"] or ""), ("Options", _options(wakeup))]
    output.show_facts([*facts, ("Changed", changes(wakeup["changed"] or {}))], indent=2)
    warn(wakeup["warnings"])


def show_wakeup(wakeup: Json) -> None:
    show(text(title(wakeup), "bold"))
    facts: list[tuple[str, Text | str]] = [
        ("Task", text_of(wakeup)),
        (
            "Status",
            Text.assemble(
                word(wakeup["status"]), text(wakeup["reason"] and f". {wakeup['reason']}")
            ),
        ),
        *_timing(wakeup, 5),
        ("Last result", word(wakeup["last_result"]) if wakeup["last_result"] else ""),
        ("Finding", text(wakeup["finding"] or "", "yellow")),
        ("Open since", moment(wakeup["finding_since"]) if wakeup["finding"] else ""),
        ("Wakes", ", ".join(wakeup.get("mentions", [wakeup.get("agent")]))),
        ("In", name_of(wakeup["conversation"])),
        ("Folder", conversations().get(wakeup["conversation"], {}).get("directory", "")),
        ("Branch", wakeup["branch"] or ""),
        ("Options", _options(wakeup)),
        ("Pace", wakeup["estimate"]),
        ("Set", f"{wakeup['kind']} by {wakeup['created_by']}, {moment(wakeup['created_at'])}"),
        ("Warning", text("\n".join(map(in_own_words, wakeup["warnings"])), "yellow")),
    ]
    proposed = wakeup["proposal"]["fields"] if wakeup["proposal"] else {}
    facts += [("Proposed", f"{name}: {change['to']}") for name, change in proposed.items()]
    if stamp := wakeup["approval_stamp"]:
        facts.append(("To approve", f"wakeful approve {wakeup['id']} --seen {stamp}"))
    output.show_facts(facts, indent=2)


def warn(warnings: list[str], indent: int = 0) -> None:
    for warning in warnings:
        show(text("Warning: ", "yellow"), in_own_words(warning), indent=indent)


def changes(fields: Json, with_rule_fields: bool = False) -> str:
    """Format changed fields, one to a line. By default, a rule is shown by its description."""
    return "\n".join(
        f"{CALLED.get(name, name)}: {value(name, change['from'])} → {value(name, change['to'])}"
        for name, change in fields.items()
        if with_rule_fields or name not in RULES or "description" not in fields
    )


def value(name: str, given: object) -> str:
    if given is None or given == "":
        return "none"
    if name in TIMES:
        return local(str(given), with_day=True)
    if name.endswith("_seconds") and isinstance(given, int):
        return duration_in_words(given)
    return exact_json.dumps(given, ensure_ascii=False)


def show_run(run: Json, subject: str, steps: Sequence[Json] = ()) -> None:
    facts = [run["agent"], subject]
    if run["started_at"] and run["finished_at"]:
        start, end = map(datetime.fromisoformat, (run["started_at"], run["finished_at"]))
        facts.append(duration_in_words(max((end - start).total_seconds(), 1)))
    facts += [dollars(run["cost_usd"])] if run["cost_usd"] else []
    facts += [f"started {run['attempt']} times"] if run["attempt"] > 1 else []
    _show_entry(run["created_at"], status_of(run), " · ".join(facts))
    show_steps(steps)
    is_mute = run["status"] == "succeeded" and not run["reply"]
    hint = {"failed": "retry", "queued": "cancel", "running": "cancel"}.get(run["status"])
    notes = "\n".join(run["notes"])
    for words, style in (
        (run["reply"], ""),
        ("(nothing to report)" if is_mute else "", "dim"),
        ("" if run["waiting_for"] and run["error"] in notes else run["error"], "red"),
        (_changes_of(run["changes"]), "cyan"),
        (notes, "yellow"),
        (hint and not run["question"] and f"To {hint} it: wakeful {hint} {run['id']}", "dim"),
    ):
        if words:
            show(text(words, style), indent=2)
    if run["question"]:
        show_question(run)


def show_heading(run: Json, subject: str) -> None:
    _show_entry(run["created_at"], "running", f"{run['agent']} · {subject} · {run['id']}")


def status_of(run: Json) -> str:
    if run["status"] == "succeeded" and run["was_denied"]:
        return "was denied"
    return "asks you" if run["question"] else str(run["status"])


def show_question(run: Json, says_how: bool = True) -> None:
    """Print a run's question. A call is shown whole and unwrapped, exactly as it will be run."""
    question = run["question"]
    show(text(question["text"], "bold"), indent=2)
    _show_lines(question["detail"], is_a_diff="command" not in (question["input"] or {}))
    for option in question["options"]:
        show(f"- {option}", indent=2)
    how = f"To answer: wakeful answer {run['id']} TEXT"
    if question["tool"]:
        how = f"To decide: wakeful approve {run['id']} [--always], or wakeful deny {run['id']}"
    if says_how:
        output.console().print(text(f"  {how}", "dim"), soft_wrap=True)


def show_steps(steps: Sequence[Json]) -> None:
    for step in steps:
        kind, title, detail = step["kind"], step["title"], step["detail"]
        if title.endswith("…") and detail.startswith(title[:-1]):
            title, detail = detail, ""
        lines = f"{title}\n{detail if kind != 'question' else ''}".strip().split("\n")
        if kind != "diff" and (more := len(lines[MOST_LINES:])):
            lines[MOST_LINES:] = [f"… and {counted(more, 'line')} more, on the run's page"]
        mark, style = STEP_MARKS.get(kind, ("·", ""))
        output.console().print(text(f"  {mark} {lines[0]}", style), soft_wrap=True)
        _show_lines("\n".join(lines[1:]), kind in ("diff", "file"), style)


def _show_lines(lines: str, is_a_diff: bool, style: str = "") -> None:
    for each in lines.split("\n") if lines else ():
        tone = {"+": "green", "-": "red"}.get(each[:1], "dim") if is_a_diff else style
        output.console().print(text(f"    {each}", tone), soft_wrap=True)


def show_worktrees(worktrees: list[Json]) -> None:
    for each in worktrees:
        show(text(each["branch"], "cyan"), line(f" of {each['repository']}"), indent=2)
        output.console().print(line(f"    {each['path']}", "dim"), soft_wrap=True)


def _changes_of(changes: Json | None) -> str:
    if not (changes and (changes["commits"] or changes["files"])):
        return ""
    where = "a worktree" if changes["worktree"] else "your checkout"
    commits = [f"  {each['id'][:7]} {each['subject']}" for each in changes["commits"]]
    files = [f"  {f['path']} +{f['added'] or 0} -{f['removed'] or 0}" for f in changes["files"]]
    headline = f"Changed on {changes['branch'] or 'a detached head'}, in {where}:"
    more = ["  …"] if commits[MOST_CHANGES:] or files[MOST_CHANGES:] else []
    return "\n".join([headline, *commits[:MOST_CHANGES], *files[:MOST_CHANGES], *more])


def show_firing(firing: Json) -> None:
    """Print a firing that started no run."""
    _show_entry(firing["due_at"], firing["outcome"], in_own_words(firing["reason"]))


def show_resume_command(runs: list[Json]) -> None:
    """Print the command that resumes the last run's session, unwrapped so that it can be copied."""
    if runs and (command := runs[-1]["resume_command"]):
        output.console().print(text(f"To resume its session: {command}", "dim"), soft_wrap=True)


def _show_entry(instant: str, status: str, rest: str) -> None:
    show(text(local(instant), "bold"), "  ", word(status), "  ", line(rest))


def show_findings(wakeups: list[Json]) -> None:
    for each in wakeups:
        show(text(title(each), "cyan"), f", since {local(each['finding_since'])}", indent=2)
        show(line(each["finding"][:300], "yellow"), indent=4)


def show_misses(misses: list[Json]) -> None:
    for each in misses:
        times = f" and {each['count'] - 1:,} more" if each["count"] > 1 else ""
        show(text(each["wakeup"], "cyan"), " ", line(each["text"][:60]), indent=2)
        show(line(f"{local(each['due_at'])}{times}. {each['reason']}", "yellow"), indent=4)


def _last(wakeup: Json) -> str | None:
    is_open = wakeup["finding"] and wakeup["last_result"] != "failed"
    return "finding" if is_open else wakeup["last_result"] and str(wakeup["last_result"])


def _next(wakeup: Json) -> Text:
    """Format the NEXT column. `!` marks a warning, since that may mean the time will not fire."""
    if wakeup["status"] != "pending":
        return word(wakeup["status"].removeprefix("awaiting_"))
    mark = " !" if wakeup["warnings"] else ""
    if not wakeup["next"]:
        is_listening = wakeup.get("on_event") or wakeup.get("after")
        return Text.assemble("on event" if is_listening else "none", (mark, "yellow"))
    first = wakeup["next"][0]
    return Text.assemble(local(first), (f" {relative(first)}", "dim"), (mark, "yellow"))


def _rule(wakeup: Json) -> str:
    says_more = any(wakeup.get(name) for name in ("runs_per_day", *IN_DESCRIPTION))
    return str(wakeup["description"]) if says_more else "Once"


def _timing(wakeup: Json, most: int) -> list[tuple[str, Text | str]]:
    coming = "\n".join(map(moment, wakeup["next"][:most]))
    return [("When", wakeup["description"]), ("Next", coming)]


def _options(wakeup: Json) -> str:
    """List the options that differ from their defaults and are not shown elsewhere."""
    told = ["name", "text", "timezone", "mentions", "until", "max_runs", "quiet_hours", "holidays"]
    told += [*RULES, *IN_DESCRIPTION, "after_result"]
    overlap = "skip" if wakeup["kind"] == "schedule" and wakeup["runs_per_day"] else "allow"
    overlap = overlap if wakeup.get("recurring", True) else wakeup["overlap"]
    usual = {"overlap": overlap, "quiet_mode": "skip", "retries": 0, "worktree": "auto"}
    words = []
    for name in FOR_EDIT:
        given, label = wakeup.get(name), name.removesuffix("_seconds").replace("_", " ")
        if name not in told and given is not False and given not in (None, "", usual.get(name)):
            words.append(label if given is True else f"{label} {value(name, given)}")
    return ", ".join(words)
