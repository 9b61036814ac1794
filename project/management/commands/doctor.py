import sys
from collections.abc import Callable

import click

from project.management.base import as_command
from wakeful.errors import Refusal
from wakeful.upkeep.doctor import EXAMINATIONS, Complaints, Remark
from wakeful.upkeep.setup import open_workspace


@click.command()
def doctor() -> None:
    """Look for what would keep an agent from being woken. The status is 1 if anything is found."""
    open_workspace(may_create=False)
    found = {subject: _complaints(examine) for subject, examine in EXAMINATIONS.items()}
    for subject, complaints in found.items():
        for complaint in complaints or ["Fine."]:
            print(f"{subject + ':':10}{complaint}")
    sys.exit(any(not isinstance(e, Remark) for each in found.values() for e in each))


def _complaints(examine: Callable[[], Complaints]) -> list[str]:
    """A program that can't be asked is a complaint too, and hides none that came before."""
    found: list[str] = []
    try:
        found.extend(examine())
    except Refusal as refusal:
        found.append(refusal.detail)
    return found


Command = as_command(doctor)
