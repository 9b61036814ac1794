"""The commands that answer a run's question, or approve or deny a call or a request."""

import sys

import click

from wakeful.errors import Conflict, Refusal
from wakeful.terminal import finding, server, views
from wakeful.terminal.commands.steering import steer, takes_reason
from wakeful.terminal.flags import takes_id, takes_in, takes_json
from wakeful.terminal.output import show, show_json, text
from wakeful.terminal.server import Json

DONE = {"once": "Allowed once.", "always": "Allowed always.", "no": "Denied.", None: "Answered."}


@click.command()
@takes_id
@click.argument("words", nargs=-1, required=True, metavar="TEXT...")
@takes_in
@takes_json
def answer(which: str, words: tuple[str, ...], in_: str | None, as_json: bool) -> None:
    """Answer a run's question. ID names the run or its wake-up."""
    found = _waiting(which, in_)
    if "question" not in found:
        raise Conflict(f"No run of {views.title(found)} waits on a question.")
    _answer(found, {"text": " ".join(words)}, as_json)


@click.command()
@takes_id
@click.option(
    "--always", is_flag=True, help="Also allow this exact call in the wake-up's later runs."
)
@click.option(
    "--seen",
    metavar="STAMP",
    help="The stamp that `show` printed. Fails if the request has changed since.",
)
@takes_reason
@takes_in
@takes_json
def approve(
    which: str, always: bool, seen: str | None, reason: str | None, in_: str | None, as_json: bool
) -> None:
    """Approve a tool call, an agent's proposal, or a hand-over.

    In an interactive terminal, the request is shown first.
    """
    found, asks = _waiting(which, in_), not (seen or as_json) and sys.stdin.isatty()
    if "question" in found:
        if asks and found["question"]["tool"]:
            views.show_question(found, says_how=False)
            _confirm()
        fields = {"allow": "always" if always else "once", "text": reason}
        return _answer(found, fields | ({"question": seen} if seen else {}), as_json)
    if always:
        raise Refusal(f"--always is for a run's call, and no run of {views.title(found)} asks.")
    if asks and found["approval_stamp"]:
        views.show_wakeup(found)
        _confirm()
    fields = {"reason": reason, "seen": seen or found["approval_stamp"]}
    return steer("approve", "Approved", found, fields, as_json)


@click.command()
@takes_id
@takes_reason
@takes_in
@takes_json
def deny(which: str, reason: str | None, in_: str | None, as_json: bool) -> None:
    """Deny a tool call, an agent's proposal, or a hand-over."""
    found = _waiting(which, in_)
    if "question" in found:
        return _answer(found, {"allow": "no", "text": reason}, as_json)
    return steer("deny", "Denied", found, {"reason": reason}, as_json)


def _waiting(which: str, in_: str | None) -> Json:
    """Return the run that is asking, given its id or its wake-up's, or else the wake-up."""
    if path := finding.path_of_run(which):
        run = server.get(path)
        if not run["question"]:
            raise Conflict(f"This run waits on no question. It is {run['status']}.")
        return dict(run)
    wakeup = finding.find(which, in_)
    its_own = {"wakeup": wakeup["id"], "conversation": wakeup["conversation"]}
    asking = server.get("executions", waiting_for="person", **its_own)
    asking = [] if wakeup["approval_stamp"] else [run for run in asking if run["question"]]
    if asking[1:]:
        ids = ", ".join(run["id"] for run in asking)
        raise Conflict(f"Several of its runs have a question. Give the id of one: {ids}")
    return dict(asking[0]) if asking else wakeup


def _confirm() -> None:
    if not click.confirm("Approve it?"):
        raise Refusal("It was not approved, and still waits.")


def _answer(run: Json, fields: Json, as_json: bool) -> None:
    fields = {"question": run["question"]["id"]} | fields
    after = server.post(f"executions/{run['id']}/answer", fields)
    if as_json:
        return show_json(after)
    return show(text(DONE[fields.get("allow")], "bold"), f" The run {run['id']} goes on.")
