"""`pause --all` and `resume --all`."""

import sys

import click

from wakeful.errors import Refusal, quote
from wakeful.terminal import server, views
from wakeful.terminal.output import moment, show, show_json, text
from wakeful.terminal.server import Json


def pause_all(fields: Json, conversation: str | None, as_json: bool) -> None:
    pause = server.post("pause", fields | {"conversation": conversation})
    if as_json:
        return show_json(pause)
    return show(
        pause["description"],
        " Runs that are under way go on, and so does chat." * (not pause["snapshot_at"]),
    )


def resume_all(overdue: str | None, conversation: str | None, as_json: bool) -> None:
    """List what waits first. After a restore, a terminal is asked what to do with it."""
    asked = {"conversation": conversation, "overdue": overdue}
    if as_json:
        return show_json(server.post("resume", asked))
    backlog = server.post("resume", asked | {"dry_run": True})
    if not backlog["pause"]:
        _show_others()
        return show("It was not paused.")
    _show_backlog(backlog)
    if backlog["pause"]["snapshot_at"] and not overdue:
        as_of = moment(backlog["pause"]["snapshot_at"])
        doubt = f"This home was restored as of {as_of}. What was due since then may have run."
        if not sys.stdin.isatty():
            raise Refusal(
                f"{doubt} It stays paused until you add --overdue run, or --overdue skip."
            )
        asked["overdue"] = click.prompt(
            f"{doubt} Run it, or skip it?", type=click.Choice(["run", "skip"], case_sensitive=False)
        )
    is_a_loss = overdue == "skip" and (backlog["overdue"] or backlog["unfinished"])
    question = f"Skip {backlog['description']}? That can't be undone."
    if is_a_loss and sys.stdin.isatty() and not click.confirm(question):
        raise Refusal("It stays paused.")
    done = server.post("resume", asked)
    fate = "Skipped" if asked["overdue"] == "skip" else "Let go"
    show(text("Resumed.", "bold"), f" {fate}: {done['description']}.")
    return _show_others()


def _show_backlog(backlog: Json) -> None:
    lines = {
        "overdue": [
            f"{views.title(each)}, due {moment(each['fire_at'])}: {quote(each['text'], 60)}"
            for each in backlog["overdue"]
        ],
        "unfinished": [
            f"{each['id']} of {each['agent']}: {quote(each['text'], 60)}"
            for each in backlog["unfinished"]
        ],
    }
    for name, shown in lines.items():
        more = backlog[f"{name}_count"] - len(shown)
        if shown:
            show(text(f"{name.capitalize()}:", "bold"))
            show("\n".join([*shown, *[f"And {more:,} more."] * bool(more)]), indent=2)
    views.warn(backlog["warnings"])


def _show_others() -> None:
    views.warn([each["description"] for each in server.get("pause")])
