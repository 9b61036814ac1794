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
    help="A conversation's name or id. By default, the current folder's conversation.",
    shell_complete=complete_conversation,
)
takes_json = click.option("--json", "as_json", is_flag=True, help="Print the REST API's JSON.")

RULES = {
    "at": ("TIME", "Fire once at this time, such as 2027-01-13T09:00 or 'tomorrow 9am'."),
    "cron": ("CRON", "A five-field cron expression, such as '0 9 * * 1-5'."),
    "every_seconds": ("LENGTH", "Repeat at a fixed interval, such as 90m."),
    "rrule": ("RRULE", "An RFC 5545 recurrence."),
}
FIELDS = {
    "name": ("NAME", "The wake-up's name. Adding another with the same name replaces it."),
    "data": ("JSON", "JSON that is passed to the agent unchanged."),
    **RULES,
    "timezone": ("ZONE", "A time zone, such as Europe/Berlin."),
    "mentions": ("NAMES", "The agents or teams to wake, separated by commas."),
    "until": ("TIME", "Stop repeating after this time."),
    "max_runs": ("N", "Stop after this many runs."),
    "overlap": ("skip|allow", "What to do if the last run is unfinished."),
    "catch_up_seconds": ("LENGTH", "How late a schedule may still fire after downtime."),
    "quiet_hours": ("HOURS", "Don't fire during these hours, such as 22:00-06:00."),
    "quiet_mode": ("skip|hold", "Skip firings in quiet hours, or fire once when they end."),
    "holidays": ("PLACE", "Skip the public holidays of a country or region, such as US or DE-BY."),
    "spread_seconds": ("LENGTH", "Add jitter: delay every firing by a fixed offset of up to this."),
    "unless_reply": ("yes|NAMES", "End the wake-up if any person, or one of NAMES, replies first."),
    "nag_seconds": ("LENGTH", "Repeat each firing at this interval until it is marked done."),
    "max_nags": ("N", "The maximum number of --nag repeats."),
    "check": ("CHECK", "Wake the agent only if this check passes. See `wakeful precheck`."),
    "daily_budget_usd": ("USD", "The daily cost limit for the wake-up's runs."),
    "history_limit": ("N", "How many earlier messages a run sees."),
    "model": ("MODEL", "The model to use for the wake-up's runs."),
    "timeout_seconds": ("LENGTH", "The time limit per run, up to the agent's own limit."),
    "allowed_tools": ("TOOLS", "The only tools that runs may use, separated by commas."),
    "allow": ("RULE", "A permission rule for runs, such as Edit. Repeatable. For operators."),
    "pass_env": ("NAME", "A server environment variable to pass to runs. Repeatable."),
    "worktree": ("auto|always|never", "When runs get their own git worktree."),
    "retries": ("N", "How many times to retry a run after an agent error."),
    "on_event": ("EVENT", "Fire each time this event arrives."),
    "match": (
        "PATH=VALUE",
        "Fire only if the event's data has this value. Repeatable; also takes JSON.",
    ),
    "after": ("ID", "Fire each time a run of wake-up ID succeeds."),
    "after_result": ("succeeded|failed|any", "The result that --after waits for."),
    "debounce_seconds": ("LENGTH", "Merge events this close together into one firing."),
    "until_done": ("", "Repeat until its agent says DONE."),
    "back_to_back": ("", "Start each run when the last ends."),
    "notify_only": ("", "Post the message without waking an agent."),
    "silent": ("", "Post only findings and failures."),
    "new_thread": ("", "Post each firing in a new thread."),
    "locked": ("", "Let your product's user only pause the wake-up, not change it."),
    "follow_zone": ("", "Keep the same local time when your time zone changes."),
}
"""Maps each field to its metavar, empty for a switch, and its help. The server validates values."""
FOR_ADD = FIELDS | {"starts_at": ("TIME", "Don't start repeating before this time.")}
FOR_EDIT = FIELDS | {
    "text": ("TEXT", "The new task, used verbatim."),
    "discussion_seconds": ("LENGTH", "How long agents may wake each other after a timer fires."),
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
