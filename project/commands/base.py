"""What the commands of the host share: tables, common options, joining and removing."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from project.commands import homes
from wakeful import exact_json
from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.conversations.models import Conversation
from wakeful.errors import Refusal
from wakeful.members.membership import admit
from wakeful.members.removal import (
    check_is_not_needed,
    plan_removal,
    remove_principal,
)
from wakeful.upkeep.setup import open_workspace
from wakeful.words import escaped

takes_json = click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON.")
takes_yes = click.option("--yes", "-y", is_flag=True, help="Don't ask for confirmation.")

takes_join = click.option(
    "--join",
    "conversations",
    multiple=True,
    metavar="CONVERSATION",
    help="A conversation to join, by name or id. Repeatable.",
)

takes_hand_to = click.option(
    "--hand-to", metavar="NAME", help="The person or agent who takes over their wake-ups."
)


def command_group(help: str) -> click.Group:
    """Make a command that opens the home before it runs a subcommand."""

    @click.group(help=help)
    @click.pass_obj
    def open_home(arguments: list[str]) -> None:
        if homes.needs_a_home(arguments):
            open_workspace(may_create=homes.makes_a_home(arguments))

    return open_home


def given(**options: Any) -> dict[str, Any]:
    """Return the options that were typed, with those that may be repeated as lists."""
    typed = {name: value for name, value in options.items() if value not in (None, ())}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in typed.items()}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    """Print rows as aligned columns, or as JSON objects whose keys are the headings."""
    if as_json:
        keys = [re.sub(r"\W", "_", heading.lower()) for heading in headings]
        objects = [dict(zip(keys, row, strict=True)) for row in rows]
        print(exact_json.dumps(objects, indent=2))
        return
    lines = [list(headings), *([_in_a_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _in_a_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(escaped(", ".join(value) if isinstance(value, list) else value).split())


def lock_to_join(references: Sequence[str]) -> list[Conversation]:
    """Lock the conversations to be joined. They come first in the lock order, so call it first."""
    ids = [Conversation.objects.open().find(reference).pk for reference in references]
    return Conversation.objects.filter(pk__in=ids).lock_all()


def join(conversations: list[Conversation], *principals: Principal) -> None:
    for conversation in conversations:
        admit(conversation, *principals)


def remove_after_asking(principal: Principal, heir: str | None, is_sure: bool) -> None:
    check_is_not_needed(principal)
    manager = Caller(Principal.objects.owner()).as_manager()
    if _show_fates(principal, heir, manager) and not (heir or is_sure):
        if not sys.stdin.isatty():
            raise Refusal("Nothing was removed. Add --hand-to NAME, or --yes to go on as listed.")
        question = "Hand them to whom? A name, or nothing to go on as listed"
        heir = click.prompt(question, default="", show_default=False).strip()
        if heir:
            _show_fates(principal, heir, manager)
        if not click.confirm(f"Remove {principal}?"):
            raise Refusal("Nothing was removed.")
    remove_principal(principal, heir, manager)
    print(f"Removed {principal.name}.")


def _show_fates(principal: Principal, heir: str | None, manager: Caller) -> bool:
    plan = plan_removal([principal], heir, manager)
    if plan:
        print(f"These depend on {principal}:")
    for line in plan.lines:
        print(escaped(f"  {line}"))
    return bool(plan)
