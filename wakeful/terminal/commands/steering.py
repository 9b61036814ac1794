"""The verbs."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote as in_url

import typer

from wakeful.errors import Refusal
from wakeful.terminal import finding, server, views
from wakeful.terminal.flags import AsJson, In, Which
from wakeful.terminal.output import moment, show, show_json, text
from wakeful.terminal.server import Json

Reason = Annotated[str | None, typer.Option(help="Kept with the wake-up.")]
Seconds = Annotated[int | None, typer.Option(metavar="N", help="In place of the words.")]


def plain_verb(verb: str, done: str, help: str) -> Callable[..., None]:
    def command(
        which: Which, reason: Reason = None, in_: In = None, as_json: AsJson = False
    ) -> None:
        _steer(verb, done, finding.find(which, in_), {"reason": reason}, as_json)

    command.__name__, command.__doc__ = verb, help
    return command


resume = plain_verb("resume", "Resumed", "Resume it. Repeats that fell in the pause are left out.")
run = plain_verb("run", "Ran", "Run it now, once more than it would.")
skip = plain_verb("skip", "Skipped the next time of", "Leave out its next time.")
done = plain_verb("done", "Marked done:", "Stop its nagging, or else end it.")
approve = plain_verb("approve", "Approved", "Approve what an agent asked for.")
deny = plain_verb("deny", "Denied", "Deny what an agent asked for.")


def pause(
    which: Which,
    end: Annotated[
        list[str] | None, typer.Argument(metavar="[END]", help="Such as: for 2h, until Monday.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="In place of END.")] = None,
    reason: Reason = None,
    in_: In = None,
    as_json: AsJson = False,
) -> None:
    """Pause it, until it is resumed or until a time."""
    fields = _read("pause", end, {"until": until}) | {"reason": reason}
    _steer("pause", "Paused", finding.find(which, in_), fields, as_json)


def postpone(
    which: Which,
    when: Annotated[
        list[str] | None, typer.Argument(metavar="WHEN", help="Such as: 30m, to tomorrow at 9.")
    ] = None,
    seconds: Seconds = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="In place of the words.")] = None,
    reason: Reason = None,
    in_: In = None,
    as_json: AsJson = False,
) -> None:
    """Move its next time. Its cadence stays."""
    fields = _read("postpone", when, {"seconds": seconds, "at": at}) | {"reason": reason}
    _steer("postpone", "Postponed", finding.find(which, in_), fields, as_json)


def snooze(
    which: Which,
    length: Annotated[
        list[str] | None, typer.Argument(metavar="[LENGTH]", help="By default 10m.")
    ] = None,
    seconds: Seconds = None,
    in_: In = None,
    as_json: AsJson = False,
) -> None:
    """Have one that has fired come again in a while."""
    fields = _read("snooze", length, {"seconds": seconds})
    _steer("snooze", "Snoozed", finding.find(which, in_), fields, as_json)


def cancel(which: Which, in_: In = None, as_json: AsJson = False) -> None:
    """Cancel it for good. Given a run's id, stop that run."""
    if _is_a_run(which):
        _control("cancel", which, as_json)
    else:
        _steer("cancel", "Cancelled", finding.find(which, in_), {}, as_json)


def retry(which: Which, in_: In = None, as_json: AsJson = False) -> None:
    """Try a run again: by its id, or a wake-up's latest."""
    if not _is_a_run(which):
        wakeup = finding.find(which, in_)
        its_own = {"wakeup": wakeup["id"], "conversation": wakeup["conversation"]}
        if not (latest := server.get("executions", limit=1, **its_own)):
            raise Refusal(f"{views.title(wakeup)} has not run yet. Use: wakeful run {wakeup['id']}")
        which = latest[0]["id"]
    _control("retry", which, as_json)


def _read(verb: str, words: list[str] | None, flags: Json) -> Json:
    given = {name: value for name, value in flags.items() if value is not None}
    if given and words:
        raise Refusal(f"Say when in words or with --{next(iter(given))}, not both.")
    if given:
        return given
    from wakeful.language.verbs import arguments_of  # noqa: PLC0415  The grammar is slow to load.

    return arguments_of(verb, " ".join(words or []), datetime.now(UTC))


def _steer(verb: str, done: str, wakeup: Json, fields: Json, as_json: bool) -> None:
    after = server.post(f"{finding.path_of(wakeup)}/{verb}", fields)
    refusals = [each for each in after["warnings"] if each.startswith("It was not run.")]
    if as_json:
        show_json(after)
    if refusals:
        raise Refusal(" ".join(refusals))
    if as_json:
        return
    end = (
        f" until {moment(after['paused_until'])}"
        if verb == "pause" and after["paused_until"]
        else ""
    )
    coming = f" It is next due {moment(after['next'][0])}." if after["next"] else ""
    show(text(done, "bold"), f" {views.title(after)}{end}.{coming}")
    # A pause's own warning would only say that it is paused.
    views.warn([w for w in after["warnings"] if verb != "pause" or after["reason"] not in w])


def _is_a_run(which: str) -> bool:
    return which.strip().lower().startswith("exe_")


def _control(verb: str, run_id: str, as_json: bool) -> None:
    after = server.post(f"executions/{in_url(run_id.strip(), safe='')}/{verb}")
    if as_json:
        show_json(after)
    else:
        show(f"The run {after['id']} of {after['agent']} is ", views.word(after["status"]), ".")
