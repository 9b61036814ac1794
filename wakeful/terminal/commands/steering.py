"""The commands that steer a wake-up or a run, and that pause or resume everything."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import click

from wakeful import language
from wakeful.errors import Refusal, quote
from wakeful.terminal import finding, server, views
from wakeful.terminal.flags import takes_id, takes_in, takes_json
from wakeful.terminal.output import moment, show, show_json, text
from wakeful.terminal.server import Json
from wakeful.words import counted

takes_words = click.argument("words", nargs=-1, metavar="[WHEN]...")
takes_reason = click.option("--reason", help="A note for the wake-up's history.")
may_take_id = click.argument(
    "which", metavar="[ID]", required=False, shell_complete=finding.complete_wakeup
)
takes_all = click.option(
    "--all",
    "all_",
    is_flag=True,
    help="Apply to the whole workspace, or with --in to one conversation.",
)
takes_seconds = click.option("--seconds", type=int, metavar="N", help="The delay, instead of WHEN.")


def plain_verb(verb: str, done: str, help: str) -> click.Command:
    @click.command(verb, help=help)
    @takes_id
    @takes_reason
    @takes_in
    @takes_json
    def command(which: str, reason: str | None, in_: str | None, as_json: bool) -> None:
        steer(verb, done, finding.find(which, in_), {"reason": reason}, as_json)

    return command


run = plain_verb("run", "Ran", "Run a wake-up now, as an extra run.")
skip = plain_verb("skip", "Skipped the next time of", "Skip a wake-up's next firing.")
done = plain_verb("done", "Marked done:", "Stop a wake-up's nagging, or else end the wake-up.")


@click.command()
@may_take_id
@takes_words
@takes_all
@click.option("--until", metavar="TIME", help="When the pause ends, instead of WHEN.")
@takes_reason
@takes_in
@takes_json
def pause(
    which: str | None, all_: bool, in_: str | None, as_json: bool, reason: str | None, **when: Any
) -> None:
    """Pause a wake-up, or everything, until resumed or until a time.

    Examples of WHEN: for 2h, until Monday.
    """
    if all_ and reason is None:
        words = [*filter(None, [which]), *when.pop("words")]
        return pause_all(_read("pause", words, **when), in_, as_json)
    if which is None or all_:
        raise Refusal("Give an ID, or else --all, which takes no --reason.")
    fields = _read("pause", **when) | {"reason": reason}
    return steer("pause", "Paused", finding.find(which, in_), fields, as_json)


@click.command()
@may_take_id
@takes_all
@click.option(
    "--overdue",
    type=click.Choice(["run", "skip"], case_sensitive=False),
    help="With --all: run or skip overdue work. Required after a restore.",
)
@takes_reason
@takes_in
@takes_json
def resume(
    which: str | None,
    all_: bool,
    overdue: str | None,
    reason: str | None,
    in_: str | None,
    as_json: bool,
) -> None:
    """Resume a wake-up, or everything. Recurring times during the pause are skipped."""
    if all_ and which is None and reason is None:
        return resume_all(overdue, in_, as_json)
    if which is None or all_ or overdue:
        raise Refusal("Give an ID, or else --all with --in or --overdue.")
    return steer("resume", "Resumed", finding.find(which, in_), {"reason": reason}, as_json)


@click.command()
@takes_id
@takes_words
@takes_seconds
@click.option("--at", metavar="TIME", help="The new time, instead of WHEN.")
@takes_reason
@takes_in
@takes_json
def postpone(which: str, in_: str | None, as_json: bool, reason: str | None, **when: Any) -> None:
    """Delay a wake-up's next firing. Later times are unchanged.

    Examples of WHEN: 30m, to tomorrow at 9.
    """
    fields = _read("postpone", **when) | {"reason": reason}
    steer("postpone", "Postponed", finding.find(which, in_), fields, as_json)


@click.command()
@takes_id
@takes_words
@takes_seconds
@takes_in
@takes_json
def snooze(which: str, in_: str | None, as_json: bool, **when: Any) -> None:
    """Repeat a fired wake-up after a delay.

    WHEN is a duration, such as 1h. The default is 10m.
    """
    fields = _read("snooze", **when)
    steer("snooze", "Snoozed", finding.find(which, in_), fields, as_json)


@click.command()
@takes_id
@takes_in
@takes_json
def cancel(which: str, in_: str | None, as_json: bool) -> None:
    """Cancel a wake-up for good. Given a run's id, stop that run."""
    if run := finding.path_of_run(which):
        _control("cancel", run, as_json)
    else:
        steer("cancel", "Cancelled", finding.find(which, in_), {}, as_json)


@click.command()
@takes_id
@click.argument("to", metavar="NAME")
@click.option(
    "--instead-of", metavar="AGENT", help="The agent to replace, if the wake-up wakes several."
)
@takes_in
@takes_json
def transfer(which: str, to: str, instead_of: str | None, in_: str | None, as_json: bool) -> None:
    """Hand a wake-up to another person, or to an agent.

    The person must approve, unless you are an operator.
    """
    fields = {"to": to, "instead_of": instead_of}
    steer("transfer", f"Handed to {to}:", finding.find(which, in_), fields, as_json)


@click.command()
@may_take_id
@click.option("--failed", is_flag=True, help="Retry all failed runs, instead of one ID.")
@click.option("--agent", metavar="NAME", help="With --failed: only this agent's runs.")
@click.option(
    "--since",
    metavar="TIME",
    help="With --failed: only failures since a time, or within a duration such as 2h.",
)
@click.option("--before", metavar="TIME", help="With --failed: only failures before this time.")
@click.option(
    "--dry-run", is_flag=True, help="With --failed: count the runs without retrying them."
)
@takes_in
@takes_json
def retry(which: str | None, failed: bool, in_: str | None, as_json: bool, **bounds: Any) -> None:
    """Retry one run, a wake-up's latest run, or all failed runs."""
    bounds = {name: value for name, value in bounds.items() if value not in (None, False)}
    if failed and which is None and in_ is None:
        return _retry_failed(bounds, as_json)
    if which is None or failed or bounds:
        raise Refusal("Give an ID, or else --failed with --agent, --since, --before or --dry-run.")
    if not (run := finding.path_of_run(which)):
        wakeup = finding.find(which, in_)
        its_own = {"wakeup": wakeup["id"], "conversation": wakeup["conversation"]}
        if not (latest := server.get("executions", limit=1, **its_own)):
            raise Refusal(f"{views.title(wakeup)} has not run yet. Use: wakeful run {wakeup['id']}")
        run = f"executions/{latest[0]['id']}"
    return _control("retry", run, as_json)


def _retry_failed(bounds: Json, as_json: bool) -> None:
    if "" in bounds.values():  # An unset variable in a script must not select every run.
        raise Refusal("--agent, --since and --before can't be empty.")
    counts = server.post("executions/retry", bounds)
    if as_json:
        return show_json(counts)
    done = "Would retry" if "dry_run" in bounds else "Retried"
    show(text(done, "bold"), f" {counted(counts['retried'], 'run')}.")
    if refused := counts["refused"]:
        show(f"{refused:,} more can't be: the wake-up was ended, or its agent or author left.")
    return None


def _read(verb: str, words: Sequence[str], **flags: object) -> Json:
    given = {name: value for name, value in flags.items() if value is not None}
    if given and words:
        raise Refusal(f"Say when in words or with --{next(iter(given))}, not both.")
    if given:
        return given
    return language.arguments_of(verb, " ".join(words), datetime.now(UTC))


def steer(verb: str, done: str, wakeup: Json, fields: Json, as_json: bool) -> None:
    after = server.post(f"{finding.path_of(wakeup)}/{verb}", fields)
    refusals = [each for each in after["warnings"] if each.startswith("It was not run.")]
    if as_json:
        show_json(after)
    if refusals:
        raise Refusal(" ".join(dict.fromkeys([*refusals, *after["warnings"]])))
    if as_json:
        return
    end = (
        f" until {moment(after['paused_until'])}"
        if verb == "pause" and after["paused_until"]
        else ""
    )
    coming = f" It is next due {moment(after['next'][0])}." if after["next"] else ""
    if after["changed"] == {}:
        done = "Offered" if verb == "transfer" and after["proposal"] else "Nothing was moved in"
    show(text(done, "bold"), f" {views.title(after)}{end}.{coming}")
    # Drop the warning that only repeats that the wake-up is paused.
    views.warn([w for w in after["warnings"] if verb != "pause" or after["reason"] not in w])


def _control(verb: str, path: str, as_json: bool) -> None:
    after = server.post(f"{path}/{verb}")
    if as_json:
        show_json(after)
    else:
        show(f"The run {after['id']} of {after['agent']} is ", views.word(after["status"]), ".")
        if after["waiting_for"] not in (None, "worker"):
            views.warn(after["notes"][-1:])


def pause_all(fields: Json, conversation: str | None, as_json: bool) -> None:
    pause = server.post("pause", fields | {"conversation": conversation})
    if as_json:
        return show_json(pause)
    return show(
        pause["description"],
        " Runs that are under way go on, and so does chat." * (not pause["snapshot_at"]),
    )


def resume_all(overdue: str | None, conversation: str | None, as_json: bool) -> None:
    """List the backlog, and then resume. After a restore, ask whether to run it or skip it."""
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
