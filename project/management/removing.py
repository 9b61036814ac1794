"""Removing a person or an agent, after showing what depends on them."""

import sys

import click

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.errors import Refusal
from wakeful.members.removal import (
    check_is_not_needed,
    plan_removal,
    remove_principal,
)
from wakeful.words import escaped

takes_hand_to = click.option("--hand-to", metavar="NAME", help="Takes over their wake-ups.")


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
