"""Removing a person or an agent, after showing what depends on them."""

import sys
from typing import Annotated

import typer

from wakeful.accounts.models import Principal
from wakeful.auth.callers import Caller
from wakeful.errors import Refusal
from wakeful.members.removal import check_is_not_needed, remove_principal
from wakeful.wakeups.notices import about_wakeup
from wakeful.wakeups.operations.transfer import can_pass, depending_on
from wakeful.words import escaped

HandTo = Annotated[str | None, typer.Option(metavar="NAME", help="Takes over their wake-ups.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask first.")]


def remove_after_asking(principal: Principal, heir: str | None, is_sure: bool) -> None:
    """Only a terminal is asked, so that a script goes on as it always has."""
    check_is_not_needed(principal)
    manager = Caller(Principal.objects.owner()).as_manager()
    if wakeups := depending_on(manager, principal):
        print(f"These depend on {principal}:")
        for each in wakeups:
            fate = "" if can_pass(each, principal) else ", which ends with that home"
            print(escaped(f"  The {about_wakeup(each).subject}, in {each.conversation}{fate}"))
        if not (heir or is_sure) and sys.stdin.isatty():
            question = "Hand them to whom? A name, or nothing to let them stop"
            heir = typer.prompt(question, default="", show_default=False).strip()
            if not heir and not typer.confirm(f"Remove {principal}, and let them stop?"):
                raise Refusal("Nothing was removed.")
    remove_principal(principal, heir, manager)
    if wakeups:
        print(f"What could pass has passed to {heir}." if heir else "They were not handed on.")
    print(f"Removed {principal.name}.")
