"""The commands that add and edit wake-ups, post messages and send events."""

import sys
import time
from collections.abc import Sequence

import click

from wakeful.errors import Refusal
from wakeful.terminal import finding, server, views
from wakeful.terminal.flags import (
    FOR_ADD,
    FOR_EDIT,
    RULES,
    json_in,
    takes_fields,
    takes_id,
    takes_in,
    takes_json,
)
from wakeful.terminal.output import complain, show, show_json
from wakeful.terminal.server import Json
from wakeful.words import listed

NOBODY = "No agent was asked: it mentions none that is here."
REMINDERS_CALL_IT = {"text": "message", "at": "fire_at"}


@click.command()
@click.argument("request", nargs=-1, required=True)
@takes_in
@takes_json
@takes_fields(FOR_ADD)
def add(request: Sequence[str], in_: str | None, as_json: bool, fields: Json) -> None:
    """Set a schedule, in plain words.

    \b
      wakeful add "every weekday at 9, @ops check the backups" --name backups
      wakeful add "@ops rotate the logs" --cron "0 3 * * *" --silent
      wakeful add "@ops look into it" --on-event ci.done --match result=red
    """
    words = {"request" if fields.keys().isdisjoint(RULES) else "text": _typed(request)}
    place = {"conversation": finding.conversation_to_post_in(in_)}
    added = server.post("schedules", words | fields | place)
    _confirm("Added" if added["changed"] is None else _headline("Replaced", added), added, as_json)


@click.command()
@takes_id
@click.argument("request", nargs=-1)
@takes_in
@takes_json
@takes_fields(FOR_EDIT)
def edit(which: str, request: Sequence[str], in_: str | None, as_json: bool, fields: Json) -> None:
    """Change a wake-up's time, task or options.

    Omitted options are unchanged. An empty value clears an option.

    \b
      wakeful edit backups at 10am
      wakeful edit backups --retries 2 --until ""
    """
    changes = fields | ({"request": _typed(request)} if request else {})
    if not changes:
        raise Refusal(f"Say what is to change, as in: wakeful edit {which} at 10am")
    wakeup = finding.find(which, in_)
    if wakeup["kind"] == "reminder":
        changes = {REMINDERS_CALL_IT.get(name, name): value for name, value in changes.items()}
    edited, _ = server.call("PATCH", finding.path_of(wakeup), changes)
    _confirm(_headline("Changed", edited), edited, as_json)


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--thread",
    metavar="ID",
    help="Reply in the thread of this wake-up or message.",
    shell_complete=finding.complete_wakeup,
)
@click.option("--wait", "-w", is_flag=True, help="Wait for the answers.")
@takes_in
@takes_json
def say(
    text: Sequence[str], thread: str | None, wait: bool, in_: str | None, as_json: bool
) -> None:
    """Post a message in a conversation.

    Mention @name to ask an agent. If TEXT is -, it is read from standard input.
    """
    words, (conversation, root, agent) = _typed(text), _place(in_, thread)
    if agent and "@" not in words and not words.startswith(("!", "/")):
        words = f"@{agent} {words}"
    messages = f"conversations/{conversation}/messages"
    message = server.post(messages, {"text": words, "thread": root})
    runs = _runs_of(message)
    while wait and not all(run["finished_at"] for run in runs):
        time.sleep(0.5)
        before, runs = {run["error"] for run in runs}, _runs_of(message)
        for run in (each for each in runs if not each["finished_at"]):
            if run["error"] and run["error"] not in before:
                complain(f"Waiting for {run['agent']}. {run['error']}")
    if as_json:
        show_json(runs if wait else message)
    elif message["origin"] == "command":
        answers = (m for m in server.get(messages, after=message["id"]) if m["origin"] == "notice")
        show(next(answers, {"text": "Done."})["text"])
    elif wait and runs:
        for run in runs:
            views.show_run(run, "chat")
    else:
        agents = [run["agent"] for run in runs]
        asked = f"Asked {listed(agents)}: see `wakeful logs -f`." if runs else NOBODY
        show(f"Said in {finding.name_of(conversation)}. {asked}")
    is_answered = {run["status"] for run in runs} == {"succeeded"} or message["origin"] == "command"
    if wait and not is_answered:
        sys.exit(1)


@click.command()
@click.argument("name")
@click.option("--data", metavar="JSON", help="The event's data. Use - to read standard input.")
@click.option("--id", help="Your id for the event. A second event with this id is ignored.")
@takes_in
@takes_json
def emit(name: str, data: str | None, id: str | None, in_: str | None, as_json: bool) -> None:
    """Send an event to the wake-ups that wait for it (--on-event)."""
    parsed = json_in(_typed([data]), "--data") if data else None
    here = finding.conversation_to_post_in(in_)
    event = server.post("events", {"conversation": here, "name": name, "data": parsed, "id": id})
    if as_json:
        return show_json(event)
    matched = listed(event["matched"]) if event["matched"] else "nothing"
    return show(f"Sent {event['name']} in {finding.name_of(here)}. It matched {matched}.")


@click.command("moved-from")
@click.argument("old", type=click.Path(resolve_path=True))
def moved_from(old: str) -> None:
    """Move a renamed folder's wake-ups to the current folder."""
    here = finding.open_folder(server.current_folder(), moved_from=old)
    show(f"The wake-ups of {finding.name_of(here)} now run in this folder.")


def _typed(words: Sequence[str]) -> str:
    text = " ".join(words)
    return sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text == "-" else text


def _headline(done: str, edited: Json) -> str:
    return done if edited["changed"] else "Proposed an edit of" if edited["proposal"] else "Kept"


def _confirm(headline: str, wakeup: Json, as_json: bool) -> None:
    if as_json:
        show_json(wakeup)
    else:
        views.show_confirmation(headline, wakeup)


def _place(typed_conversation: str | None, thread: str | None) -> tuple[str, str | None, str]:
    """Return the conversation and thread to post in, and the agent last woken in that thread."""
    if not thread or thread.strip().lower().startswith("msg_"):
        return finding.conversation_to_post_in(typed_conversation), thread, ""
    wakeup = finding.find(thread, typed_conversation)
    here = wakeup["conversation"]
    # With `new_thread`, only the latest run knows which thread the wake-up last posted in.
    runs = server.get("executions", wakeup=wakeup["id"], conversation=here, limit=1)
    latest = runs[0] if runs else wakeup
    return here, latest["thread"], latest.get("agent", "")


def _runs_of(message: Json) -> list[Json]:
    since = server.every(
        "executions", conversation=message["conversation"], since=message["created_at"]
    )
    return [run for run in since if run["message_id"] == message["id"]][::-1]
