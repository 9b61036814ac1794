"""The options that several commands share, and the flags for a wake-up's fields."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from wakeful import exact_json
from wakeful.errors import Refusal
from wakeful.terminal.finding import complete_conversation, complete_wakeup
from wakeful.terminal.server import Json
from wakeful.words import grouped

Handler = Callable[..., None]

takes_id = click.argument("which", metavar="ID", shell_complete=complete_wakeup)
takes_in = click.option(
    "--in",
    "in_",
    metavar="CONVERSATION",
    help="A conversation's name or id. By default, this folder's.",
    shell_complete=complete_conversation,
)
takes_json = click.option("--json", "as_json", is_flag=True, help="Print the REST API's JSON.")

RULES = {
    "at": ("TIME", "One time, such as 2027-01-13T09:00 or 'tomorrow 9am'."),
    "cron": ("CRON", "Five fields, such as '0 9 * * 1-5'."),
    "every_seconds": ("LENGTH", "A true interval, such as 90m."),
    "rrule": ("RRULE", "An RFC 5545 recurrence."),
}
FIELDS = {
    "name": ("NAME", "Adding one with the same name replaces it."),
    "data": ("JSON", "Given to the agent as it is."),
    **RULES,
    "timezone": ("ZONE", "Such as Europe/Berlin."),
    "mentions": ("NAMES", "Who must answer, with commas between."),
    "until": ("TIME", "If it repeats: its last moment."),
    "max_runs": ("N", "If it repeats: how many times."),
    "overlap": ("skip|allow", "While its last run is unfinished."),
    "catch_up_seconds": ("LENGTH", "How late it may run after downtime."),
    "quiet_hours": ("HOURS", "No firing in these, such as 22:00-06:00."),
    "quiet_mode": ("skip|hold", "Skip those times, or hold one until the end."),
    "holidays": ("PLACE", "Skip its public holidays, such as those of DE-BY."),
    "spread_seconds": ("LENGTH", "Fire later, by a fixed offset up to this."),
    "unless_reply": ("yes|NAMES", "It ends if a person writes first."),
    "nag_seconds": ("LENGTH", "Repeat this often until it is marked done."),
    "max_nags": ("N", "The most such repeats."),
    "check": ("CHECK", "An operator's test that must pass."),
    "daily_budget_usd": ("USD", "It rests once a day's runs cost this."),
    "history_limit": ("N", "Earlier messages that a run sees."),
    "model": ("MODEL", "For its runs."),
    "timeout_seconds": ("LENGTH", "The time-out of each run; at most its agent's."),
    "allowed_tools": ("TOOLS", "The only tools that its runs may use, with commas between."),
    "allow": ("RULE", "Let its runs do this, such as Edit. Repeat it. For operators."),
    "pass_env": ("NAME", "Hand its runs this variable of the server's. Repeat it."),
    "worktree": ("auto|always|never", "When its runs get a git worktree of their own."),
    "retries": ("N", "Further tries after the agent's own error."),
    "on_event": ("EVENT", "Fire each time that this event comes."),
    "match": ("PATH=VALUE", "Only if its data has this. Repeat it, or give JSON."),
    "after": ("ID", "Fire each time that a run of that one succeeds."),
    "after_result": ("succeeded|failed|any", "How that run must end."),
    "debounce_seconds": ("LENGTH", "Events this close are one firing."),
    "until_done": ("", "Repeat until its agent says DONE."),
    "back_to_back": ("", "Start each run when the last ends."),
    "notify_only": ("", "Post it, but wake no agent."),
    "silent": ("", "Post only findings and failures."),
    "new_thread": ("", "A fresh thread each time."),
    "locked": ("", "A product's user may only pause it."),
    "follow_zone": ("", "Keep its local time when your zone changes."),
}
"""Maps each field to its metavar, empty for a switch, and its help. The server validates values."""
FOR_ADD = FIELDS | {"starts_at": ("TIME", "If it repeats: nothing is due before this.")}
FOR_EDIT = FIELDS | {
    "text": ("TEXT", "The task, taken as it is."),
    "discussion_seconds": ("LENGTH", "A timer's: how long agents may then talk."),
}
REPEATED = "match", "allow", "pass_env"
CLEARED_BY = {"model": "", "mentions": [], "unless_reply": False}
"""What an empty flag sends, to clear these fields. For any other field it sends null."""


def flag_of(field: str) -> str:
    return "--in" if field == "conversation" else f"--{field.replace('_', '-')}"


def json_in(text: str, name: str) -> Any:
    try:
        return exact_json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal(f"{name} is not valid JSON: {error}.") from None


def takes_fields(fields: dict[str, tuple[str, str]]) -> Callable[[Handler], Handler]:
    """Give a command a flag for each field, and pass it their values as `fields`."""

    def decorate(handler: Handler) -> Handler:
        @wraps(handler)
        def with_flags(**arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in fields}
            handler(fields=_as_sent(typed), **arguments)

        for field, (value, help) in reversed(fields.items()):
            flag = flag_of(field)
            names = {flag, flag.removesuffix("-seconds")} if value else {f"{flag}/--no-{flag[2:]}"}
            how: Json = {"multiple": True} if field in REPEATED else {"default": None}
            click.option(*sorted(names), field, metavar=value, help=help, **how)(with_flags)
        return with_flags

    return decorate


def _as_sent(typed: Json) -> Json:
    sent: Json = {}
    given = typed["match"]
    is_pairs = given and all("=" in each and not each.lstrip().startswith("{") for each in given)
    pairs = (each.partition("=")[::2] for each in given)
    typed["match"] = grouped(pairs) if is_pairs else ",".join(given) if given else None
    typed |= {name: ",".join(typed[name]) if typed[name] else None for name in REPEATED[1:]}
    for name, value in typed.items():
        if value == "":
            sent[name] = CLEARED_BY.get(name)
        elif name == "data" and value:
            sent[name] = json_in(value, "--data")
        elif value is not None:
            sent[name] = value
    return sent
