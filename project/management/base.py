"""Lets a Click command be a management command."""

from collections.abc import Iterable, Sequence
from typing import Any

import click
from django.core.management import BaseCommand

from project.management import homes
from wakeful.upkeep.setup import open_workspace
from wakeful.words import escaped

takes_yes = click.option("--yes", "-y", is_flag=True, help="Don't ask first.")


def command_group(help: str) -> click.Group:
    """Make a command whose subcommands find the home open."""

    @click.group(help=help)
    @click.pass_obj
    def open_home(arguments: list[str]) -> None:
        if homes.needs_a_home(arguments):
            open_workspace(may_create=homes.makes_a_home(arguments))

    return open_home


def as_command(command: click.Command) -> type[BaseCommand]:
    class Command(BaseCommand):
        program = command

        def run_from_argv(self, argv: list[str]) -> None:
            command(argv[2:], " ".join(argv[:2]), obj=argv[1:], help_option_names=["--help", "-h"])

        def print_help(self, prog_name: str, subcommand: str) -> None:
            self.run_from_argv([prog_name, subcommand, "--help"])

    return Command


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed. Click gives one that may be repeated as a tuple."""
    typed = {name: value for name, value in options.items() if value not in (None, ())}
    return {name: list(v) if isinstance(v, tuple) else v for name, v in typed.items()}


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(headings), *([" ".join(escaped(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def yes_or_no(is_so: bool) -> str:
    return "yes" if is_so else "no"
